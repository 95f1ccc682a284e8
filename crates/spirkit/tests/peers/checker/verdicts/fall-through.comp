// Lanes that fall through need not meet those that enter at `default`.
// CHECK: --in kinds=3,3,5,6 --portability => error[non-portable]
// SAYS: fall through
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { int kinds[]; };
void main() {
    uint i = gl_LocalInvocationIndex;
    int count = 0;
    switch (kinds[i]) {
        case 3: count += subgroupAdd(10);
        default: count += subgroupAdd(1);
    }
    kinds[i] = count;
}
