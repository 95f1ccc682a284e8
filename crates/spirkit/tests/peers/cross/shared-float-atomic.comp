// --to msl --verify gives atomic_compare_exchange
// --to hlsl --verify gives InterlockedCompareExchange
#version 450
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { float values[]; };
shared float total;
void main() {
    uint i = gl_LocalInvocationIndex;
    if (i == 0u) total = 0.0;
    barrier();
    atomicAdd(total, values[i]);
    barrier();
    values[i] = total;
}
