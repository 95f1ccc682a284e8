// The barrier diverges in a last workgroup that is only partly used.
// CHECK: => error[divergent-barrier]
// SAYS: counts one short
#version 450
layout(local_size_x = 32) in;
layout(push_constant) uniform Job { uint count; };
layout(binding = 0) buffer Data { float v[]; };
shared float scale;

void main() {
    if (gl_GlobalInvocationID.x >= count) return;
    if (gl_LocalInvocationIndex == 0u) scale = 2.0;
    barrier();
    v[gl_GlobalInvocationID.x] *= scale;
}
