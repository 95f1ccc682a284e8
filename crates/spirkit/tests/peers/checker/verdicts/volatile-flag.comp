// The flag is a race either way. The data behind it is one only without the fences.
// CHECK: --groups 2 --in post=zeros => error[data-race]
// CHECK: --groups 2 --in post=zeros -D NO_FENCE => error[data-race] error[data-race] error[data-race] error[data-race]
// SAYS: post.ready
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) volatile buffer Post { uint ready, a, b, c, sum; } post;
#ifdef NO_FENCE
#define FENCE
#else
#define FENCE memoryBarrierBuffer()
#endif

void main() {
    if (gl_WorkGroupID.x == 0u) {
        post.a = 1u;
        post.b = 2u;
        post.c = 3u;
        FENCE;
        post.ready = 1u;
    } else {
        while (post.ready == 0u) {}
        FENCE;
        uint s = post.a;
        s += post.b;
        s += post.c;
        post.sum = s;
    }
}
