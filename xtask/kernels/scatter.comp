#version 450
// Scattered stores through a permutation, and scattered atomic sums.
layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Keys { uint keys[]; };
layout(binding = 1) writeonly buffer Shuffled { uint shuffled[]; };
layout(binding = 2) buffer Totals { uint totals[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, key = keys[i];
    // An odd factor permutes the indices below a power of two.
    shuffled[i * 40503 & uint(shuffled.length() - 1)] = key;
    atomicAdd(totals[key % uint(totals.length())], i & 7);
}
