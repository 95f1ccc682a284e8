// Where the array ends within a workgroup, some invocations never reach the barrier.
// CHECK: => error[divergent-barrier]
// SAYS: counts one short
#version 450
layout(local_size_x = 32) in;
layout(binding = 0) buffer Values { int values[]; };
shared int first;

void main() {
    uint at = gl_GlobalInvocationID.x;
    if (at >= values.length()) {
        return;
    }
    if (gl_LocalInvocationIndex == 0) {
        first = values[at];
    }
    barrier();
    values[at] -= first;
}
