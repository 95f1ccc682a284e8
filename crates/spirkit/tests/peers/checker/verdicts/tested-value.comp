// No usual generated input is -1 or 77, but the shader tests for both.
// CHECK: => error[data-race]
// CHECK: -D BY_MODE => error[data-race]
// SAYS: with values that it tests for
#version 450
layout(local_size_x = 32) in;
layout(binding = 0) buffer Links { int next[]; };
layout(binding = 1) buffer Ends { uint last[]; };
layout(push_constant) uniform Options { int mode; };

void main() {
#ifdef BY_MODE
    if (mode == 77) {
#else
    if (next[gl_GlobalInvocationID.x] == -1) {
#endif
        last[gl_WorkGroupID.x] = gl_LocalInvocationIndex;
    }
}
