// --to glsl --profile 310es lacks #extension
#version 450
#extension GL_EXT_texture_shadow_lod : require
layout(binding = 0) uniform sampler2DArrayShadow cascades;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 colour;
void main() { colour = fma(at, vec4(textureLod(cascades, at, 0.0)), vec4(0.5)); }
