// All lanes of a subgroup must run a cooperative load or store, and give it the same start.
// CHECK: --subgroup-size 32 --in tile=random:1024 --in copy=zeros:256 => error[undefined-result] error[undefined-result]
// CHECK: --subgroup-size 32 --in tile=random:1024 --in copy=zeros:256 -D OFFSETS => error[undefined-result]
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer In { float16_t tile[]; };
layout(binding = 1) writeonly buffer Out { float16_t copy[]; };
void main() {
#ifdef OFFSETS
    uint start = gl_LocalInvocationIndex * 8u;
#else
    uint start = 0u;
    if (gl_LocalInvocationIndex >= 16u) return;
#endif
    coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, tile, start, 16, gl_CooperativeMatrixLayoutRowMajor);
    coopMatStore(m, copy, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
}
