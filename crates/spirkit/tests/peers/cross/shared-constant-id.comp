// --to hlsl --verify gives warning[inexact]
// --to msl --verify gives warning[inexact]
// --to wgsl --verify gives warning[inexact]
// --to wgsl --spec 0=32 gives @workgroup_size(32)
#version 450
layout(constant_id = 0) const uint LANES = 64;
layout(local_size_x_id = 0) in;
layout(binding = 0) buffer Data { uint d[]; };
shared uint tile[LANES];
void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = d[i];
    barrier();
    d[i] = tile[LANES - 1 - i];
}
