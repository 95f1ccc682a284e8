#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
// Squares a matrix that the workgroup stages in its own memory. Bug: it is loaded before all of it is there.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) buffer Product { float product[]; };
shared float tile[256];

void main() {
    for (uint i = gl_LocalInvocationIndex; i < 256; i += 64) tile[i] = source[i];
#ifndef BUG
    barrier();
#endif
    if (gl_SubgroupID != 0) return;
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> a;
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB> b;
    coopMatLoad(a, tile, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, tile, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
    coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> zero =
        coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(0.0);
    coopMatStore(coopMatMulAdd(a, b, zero), product, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
}
