// The lanes of one subgroup pick different descriptors, which needs `NonUniform`.
// CHECK: => error[undefined-result] error[undefined-result]
// CHECK: -D CURED =>
#version 450
#extension GL_EXT_nonuniform_qualifier : require
#ifdef CURED
#define PICK(i) nonuniformEXT(i)
#else
#define PICK(i) (i)
#endif
layout(local_size_x = 8) in;
layout(binding = 0) writeonly buffer Out { float shade[]; };
layout(binding = 1) readonly buffer Material { float gain; } materials[4];
layout(binding = 2) uniform sampler2D skins[4];
void main() {
    uint i = gl_LocalInvocationIndex;
    float gain = materials[PICK(i % 4u)].gain;
    shade[i] = gain * texelFetch(skins[PICK(i % 4u)], ivec2(0), 0).x;
}
