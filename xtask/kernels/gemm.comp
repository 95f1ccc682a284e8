#version 450
// A matrix product as tuned libraries write it: tiles in workgroup memory, and a 4 x 4 block for each invocation.
#define TILE 64
#define DEPTH 16
layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer A { vec4 a[]; };
layout(binding = 1) readonly buffer B { vec4 b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Params { uint N; uint K; };

shared float tileA[DEPTH][TILE + 1];
shared float tileB[DEPTH][TILE];

void main() {
    uint lane = gl_LocalInvocationID.x, x = lane % 16, y = lane / 16;
    uint top = gl_WorkGroupID.y * TILE, left = gl_WorkGroupID.x * TILE;
    float sums[4][4];
    for (uint i = 0; i < 4; i++) for (uint j = 0; j < 4; j++) sums[i][j] = 0.0;

    for (uint first = 0; first < K; first += DEPTH) {
        vec4 fromA = a[((top + lane / 4) * K + first) / 4 + lane % 4], fromB = b[((first + y) * N + left) / 4 + x];
        for (uint i = 0; i < 4; i++) {
            tileA[lane % 4 * 4 + i][lane / 4] = fromA[i];
            tileB[y][4 * x + i] = fromB[i];
        }
        barrier();
        for (uint k = 0; k < DEPTH; k++) {
            float column[4], row[4];
            for (uint i = 0; i < 4; i++) {
                column[i] = tileA[k][4 * y + i];
                row[i] = tileB[k][4 * x + i];
            }
            for (uint i = 0; i < 4; i++) for (uint j = 0; j < 4; j++) sums[i][j] += column[i] * row[j];
        }
        barrier();
    }
    for (uint i = 0; i < 4; i++) for (uint j = 0; j < 4; j++) c[(top + 4 * y + i) * N + left + 4 * x + j] = sums[i][j];
}
