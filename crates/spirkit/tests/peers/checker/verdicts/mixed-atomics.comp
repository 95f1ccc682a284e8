// Atomics are atomic toward each other only on the same bytes.
// CHECK: => error[data-race]
// SAYS: one size
#version 450
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(local_size_x = 2) in;
layout(binding = 0) buffer A { uint64_t wide; };
layout(binding = 0) buffer B { uint low, high; };
void main() { if (gl_LocalInvocationIndex == 0u) atomicAdd(wide, 1ul); else atomicAdd(low, 1u); }
