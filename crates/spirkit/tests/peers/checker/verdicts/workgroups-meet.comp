// The verdict is the same however many of them could run at once.
// CHECK: --groups 3 --in arrived=0 --threads 1 => error[forward-progress]
// CHECK: --groups 3 --in arrived=0 --threads 3 => error[forward-progress]
// SAYS: has not started
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) coherent buffer Meeting { uint arrived; };

void main() {
    atomicAdd(arrived, 1u);
    while (atomicAdd(arrived, 0u) < gl_NumWorkGroups.x) {}
}
