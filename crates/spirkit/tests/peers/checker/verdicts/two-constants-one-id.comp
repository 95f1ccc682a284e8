// Id 0 is both the workgroup's size, 1 by default, and WIDTH.
// CHECK: => error[uninitialized] note[constants]
// CHECK: --spec 0=8 =>
#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 0) const uint WIDTH = 8;
layout(binding = 0) buffer Data { uint v[]; };
shared uint row[WIDTH];

void main() {
    uint i = gl_LocalInvocationIndex;
    row[i] = v[i];
    barrier();
    v[i] = row[WIDTH - 1u - i];
}
