// --to hlsl gives space2
#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_samplerless_texture_functions : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer B { uint i; vec4 r; };
layout(set = 1, binding = 0) uniform texture2D flats[];
layout(set = 1, binding = 1) uniform texture3D volumes[];
void main() { r = texelFetch(flats[i], ivec2(0), 0) + texelFetch(volumes[i], ivec3(0), 0); }
