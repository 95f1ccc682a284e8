#version 450
layout(binding = 0) buffer Data { uint data[]; };
shared uint tile[128];
uint scaled(uint value, uint by) {
    uint product = value * by;
    return product + 1u;
}

layout(local_size_x = 128) in;
void main() {
    uint i = gl_GlobalInvocationID.x;
    tile[i % 128u] = scaled(data[i], 3u);
    barrier();
    uint sum = 0u;
    for (uint k = 0u; k < 4u; k++) {
        sum += tile[(i + k) % 128u];
    }
    data[i] = sum;
}
