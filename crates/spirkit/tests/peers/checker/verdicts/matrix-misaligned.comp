// The start (2 bytes) and the stride (34 bytes) must be multiples of 16 bytes.
// CHECK: --subgroup-size 32 --in tile=random:512 --in copy=zeros:256 => error[undefined-result]
// SAYS: misaligned
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer In { float16_t tile[]; };
layout(binding = 1) writeonly buffer Out { float16_t copy[]; };
void main() {
    coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
    coopMatLoad(m, tile, 1, 17, gl_CooperativeMatrixLayoutRowMajor);
    coopMatStore(m, copy, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
}
