#version 450
// Layer normalisation and a GELU, one row of vec4s for each workgroup.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Source { vec4 source[]; };
layout(binding = 1) readonly buffer Gains { vec4 gains[]; };
layout(binding = 2) writeonly buffer Target { vec4 target[]; };
layout(push_constant) uniform Params { uint width; };

shared vec2 moments[64];

void main() {
    uint lane = gl_LocalInvocationID.x, row = gl_WorkGroupID.x * width;
    vec2 own = vec2(0.0);
    for (uint i = lane; i < width; i += 64) {
        vec4 v = source[row + i];
        own += vec2(v.x + v.y + v.z + v.w, dot(v, v));
    }
    moments[lane] = own;
    barrier();
    for (uint half_size = 32; half_size > 0; half_size /= 2) {
        if (lane < half_size) moments[lane] += moments[lane + half_size];
        barrier();
    }
    vec2 means = moments[0] / float(4 * width);
    float scale = inversesqrt(means.y - means.x * means.x + 1e-5);
    for (uint i = lane; i < width; i += 64) {
        vec4 v = (source[row + i] - means.x) * scale * gains[i];
        target[row + i] = 0.5 * v * (1.0 + tanh(0.7978846 * (v + 0.044715 * v * v * v)));
    }
}
