// --to glsl --verify gives sparseTextureARB(
// --to hlsl --profile sm50 gives CheckAccessFullyMapped(
// --to hlsl gives error[unsupported]
// --to msl --verify gives .resident()
// --to msl --profile msl22 gives error[unsupported]: spirkit does not write sparse images in MSL 2.2
// --to wgsl --verify gives [verified]
#version 450
#extension GL_ARB_sparse_texture2 : require
layout(binding = 0) uniform sampler2D albedo;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() { if (!sparseTexelsResidentARB(sparseTextureARB(albedo, uv, colour))) colour = vec4(1.0); }
