#version 450
// One image of each shape, for the copies and views that each needs on a Vulkan device.
layout(local_size_x = 4, local_size_y = 4) in;

layout(binding = 0) uniform sampler1DArray strips;
layout(binding = 1) uniform usampler3D volume;
layout(binding = 2) uniform samplerCubeArray skies;
layout(binding = 3) uniform sampler2DShadow depths;
layout(binding = 4) uniform isamplerBuffer table;
layout(binding = 5) uniform sampler2DMS multisampled;
layout(set = 2, binding = 0, rgba16f) uniform image2DArray layers[2];
layout(set = 2, binding = 1, r32ui) uniform uimage1D counts;

void main() {
    ivec2 p = ivec2(gl_LocalInvocationID.xy);
    vec2 centre = (vec2(p) + 0.5) / 16.0;
    vec4 sum = texelFetch(strips, p, 1) + vec4(texelFetch(volume, p.xyx, 2)) + vec4(texelFetch(table, p.x));
    sum += textureLod(skies, vec4(1.0, centre * 2.0 + 0.01, 1.0), 0.0) + textureLod(depths, vec3(centre, 0.5), 0.0);
    sum += texelFetch(multisampled, p, 1) + imageLoad(layers[0], ivec3(p, 3));
    imageStore(layers[1], ivec3(p, 2), sum);
    imageAtomicAdd(counts, p.x, 1);
}
