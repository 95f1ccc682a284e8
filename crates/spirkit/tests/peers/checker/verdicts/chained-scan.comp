// Each workgroup waits for the one before, and also reads the first one's value. Searching that chain must not run out.
// CHECK: --groups 10000 --in flag=zeros:10000 =>
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) coherent buffer F { uint flag[]; };
layout(binding = 1) coherent buffer V { uint value[]; };
void main() {
    uint g = gl_WorkGroupID.x, v = 0u;
    if (g > 0u) {
        while (atomicOr(flag[g - 1u], 0u) == 0u);
        memoryBarrierBuffer();
        v = value[g - 1u] + value[0];
    }
    value[g] = v + 1u;
    memoryBarrierBuffer();
    atomicExchange(flag[g], 1u);
}
