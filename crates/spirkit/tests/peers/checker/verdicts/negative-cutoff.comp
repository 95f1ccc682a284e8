// Only a negative cutoff leads to the race.
// CHECK: => error[data-race]
// CHECK: --in cutoff=1 =>
#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { float cutoff; float v[]; };
shared float tile[16];

void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = v[i];
    barrier();
    float mirrored = tile[15u - i];
    if (cutoff < 0.0) {
        tile[i] = 0.0;
    }
    v[i] = mirrored;
}
