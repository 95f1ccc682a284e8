#version 450
// The last workgroup to finish adds up the others' sums, and resets the counter. Bug: they are never released.
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) coherent buffer Partial { uint partial[]; };
layout(binding = 2) coherent buffer State { uint tickets; uint total; };
shared uint sum;
shared bool isLast;

void main() {
    uint i = gl_LocalInvocationIndex;
    if (i == 0) sum = 0;
    barrier();
    atomicAdd(sum, values[gl_GlobalInvocationID.x]);
    barrier();
    if (i == 7) partial[gl_WorkGroupID.x] = sum;
#ifndef BUG
    memoryBarrierBuffer();
#endif
    barrier();
    if (i == 0) isLast = atomicAdd(tickets, 1) == gl_NumWorkGroups.x - 1;
    barrier();
    if (!isLast) return;
    memoryBarrierBuffer();
    if (i < gl_NumWorkGroups.x) atomicAdd(total, partial[i]);
    if (i == 0) tickets = 0;
}
