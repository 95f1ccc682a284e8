#version 450
// Workgroups of one invocation, as simple ports from the CPU have: each finds a greatest common divisor.
layout(local_size_x = 1) in;

layout(binding = 0) readonly buffer Pairs { uvec2 pairs[]; };
layout(binding = 1) writeonly buffer Divisors { uint divisors[]; };

void main() {
    uint i = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    uvec2 pair = pairs[i];
    while (pair.y != 0) pair = uvec2(pair.y, pair.x % pair.y);
    divisors[i] = pair.x;
}
