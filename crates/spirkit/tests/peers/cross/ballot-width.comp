// --to msl --verify gives threads_per_simdgroup
#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer B { uint r[32]; };
void main() { uvec4 b = subgroupBallot(true); r[gl_LocalInvocationIndex] = bitCount(b.x) + bitCount(b.y); }
