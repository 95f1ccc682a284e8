// Workgroups that wait for each other finish in every rerun.
// CHECK: --groups 2 --in arrived=0 --portability => error[forward-progress]
// SAYS: under 4 of 4 other schedules
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) coherent buffer Meeting { uint arrived; };
void main() {
    atomicAdd(arrived, 1);
    while (atomicOr(arrived, 0) < 2) {}
}
