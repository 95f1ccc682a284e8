#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { float data[]; };
layout(push_constant) uniform P { uint n; } pc;
shared float tile[4];
const float K = 2.0;
layout(constant_id=1) const int S = 3;
float twice(float x, out int y) {
    y = S;
    const float z = x * K;
    return z;
}
void main() {
    uint i = gl_LocalInvocationID.x;
    int q;
    tile[i] = twice(data[i],
        q);
    barrier();
    for (uint k = 0; k < 2; k++) {
        float t = tile[k];
        if (t > 1.0 && data[k] > 0.0) {
            data[i] += t;
        } else {
            continue;
        }
    }
    for (uint k = 0; k < 2; k++) data[i] += 1.0;
}
