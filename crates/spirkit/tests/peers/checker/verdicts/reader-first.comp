// The flag is relaxed, which shows only if the writer runs first.
// CHECK: --in box=zeros --portability => error[data-race] error[non-portable]
// CHECK: --in box=zeros --portability --allow non-portable => error[data-race]
// CHECK: --in box=zeros -D SWAP => error[data-race]
// SAYS: box.letter
#version 450
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 2) in;
layout(binding = 0) coherent buffer Box { uint posted, letter, copy; } box;

void take() {
    if (atomicLoad(box.posted, gl_ScopeDevice, 0, 0) == 1u) box.copy = box.letter;
}
void post() {
    box.letter = 42u;
    atomicStore(box.posted, 1u, gl_ScopeDevice, 0, 0);
}
void main() {
#ifdef SWAP
    if (gl_LocalInvocationIndex == 0u) post(); else take();
#else
    if (gl_LocalInvocationIndex == 0u) take(); else post();
#endif
}
