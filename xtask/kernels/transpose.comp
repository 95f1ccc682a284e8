#version 450
// Transposes a square matrix through padded tiles in workgroup memory.
layout(local_size_x = 32, local_size_y = 8) in;

layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Params { uint side; };

shared float tile[32][33];

void main() {
    uvec2 corner = gl_WorkGroupID.xy * 32, p = gl_LocalInvocationID.xy;
    for (uint y = p.y; y < 32; y += 8) tile[y][p.x] = source[(corner.y + y) * side + corner.x + p.x];
    barrier();
    for (uint y = p.y; y < 32; y += 8) target[(corner.x + y) * side + corner.y + p.x] = tile[p.x][y];
}
