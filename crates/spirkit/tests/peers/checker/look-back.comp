#version 450
#extension GL_KHR_memory_scope_semantics : require
// A chain of workgroups, each of which waits for the one before and reads from the first. Bug: the data is not coherent.
layout(local_size_x = 32) in;
struct Tile { uint ready; uint prefix; };
#ifndef BUG
coherent
#endif
layout(binding = 0) buffer Tiles { Tile tiles[]; };
layout(binding = 1) writeonly buffer Result { uint result[]; };
layout(binding = 2) buffer Counter { uint next; };
shared uint tile, before;

void main() {
    if (gl_LocalInvocationIndex == 0) {
        tile = atomicAdd(next, 1);
        before = 0;
        if (tile > 0) {
            while (atomicLoad(tiles[tile - 1].ready, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == 0) {}
            before = tiles[tile - 1].prefix + tiles[0].prefix;
        }
        tiles[tile].prefix = before + 1;
        atomicStore(tiles[tile].ready, 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
    }
    barrier();
    result[tile * 32 + gl_LocalInvocationIndex] = before;
}
