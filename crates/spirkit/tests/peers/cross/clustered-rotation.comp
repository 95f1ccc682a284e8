// --to msl --verify gives simd_shuffle
#version 450
#extension GL_KHR_shader_subgroup_rotate : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint values[8]; };
void main() { values[gl_LocalInvocationIndex] = subgroupClusteredRotate(values[gl_LocalInvocationIndex], 1u, 4u); }
