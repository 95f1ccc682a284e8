// Every access has its barrier, but the halves are one barrier apart after the first.
// CHECK: => error[divergent-barrier]
#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint v[]; };
shared uint ring[16];

void main() {
    uint i = gl_LocalInvocationIndex;
    if (i < 8u) barrier();
    ring[i] = v[i];
    barrier();
    uint opposite = ring[15u - i];
    barrier();
    ring[i] = opposite + 1u;
    barrier();
    v[i] = ring[15u - i];
}
