#version 450
// A counter under a lock, which every invocation takes in turn. Bug: the lock is given up before the fence.
layout(local_size_x = 16) in;
layout(binding = 0) coherent buffer Guarded { uint lock; uint count; };

void main() {
    for (bool done = false; !done;) {
        if (atomicCompSwap(lock, 0, 1) == 0) {
            memoryBarrierBuffer();
            count += 1;
#ifndef BUG
            memoryBarrierBuffer();
#endif
            atomicExchange(lock, 0);
            done = true;
        }
    }
}
