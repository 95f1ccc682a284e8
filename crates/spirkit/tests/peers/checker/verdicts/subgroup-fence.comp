// A fence of subgroup scope does not reach another subgroup.
// CHECK: => error[data-race]
// CHECK: --subgroup-size 64 =>
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 64) in;
shared uint data, flag;
layout(binding = 0) buffer B { uint r; };
void main() {
    uint i = gl_LocalInvocationIndex;
    if (i == 0u) flag = 0u;
    barrier();
    if (i == 0u) {
        data = 42u;
        memoryBarrier(gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);
        atomicStore(flag, 1u, gl_ScopeWorkgroup, 0, 0);
    } else if (i == 63u && atomicLoad(flag, gl_ScopeWorkgroup, 0, 0) == 1u) {
        memoryBarrier(gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire);
        r = data;
    }
}
