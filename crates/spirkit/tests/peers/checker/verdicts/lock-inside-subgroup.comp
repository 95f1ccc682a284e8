// The holder waits after the loop for its own subgroup, and the lock neither acquires nor releases.
// CHECK: --in lock=0 --in total=0 => error[data-race] error[forward-progress]
// SAYS: its own subgroup
#version 450
layout(local_size_x = 2) in;
layout(binding = 0) coherent buffer Account { uint lock, total; };

void main() {
    while (atomicCompSwap(lock, 0u, 1u) != 0u) {}
    total += 5u;
    atomicExchange(lock, 0u);
}
