#version 450
// One step of heat diffusion on a 3D grid, with clamped edges.
layout(local_size_x = 16, local_size_y = 4, local_size_z = 2) in;

layout(binding = 0) readonly buffer Before { float before[]; };
layout(binding = 1) writeonly buffer After { float after[]; };
layout(push_constant) uniform Grid { ivec3 size; float rate; };

int cell(ivec3 p) {
    p = clamp(p, ivec3(0), size - 1);
    return (p.z * size.y + p.y) * size.x + p.x;
}

void main() {
    ivec3 p = ivec3(gl_GlobalInvocationID);
    float around = before[cell(p + ivec3(1, 0, 0))] + before[cell(p - ivec3(1, 0, 0))]
                 + before[cell(p + ivec3(0, 1, 0))] + before[cell(p - ivec3(0, 1, 0))]
                 + before[cell(p + ivec3(0, 0, 1))] + before[cell(p - ivec3(0, 0, 1))];
    after[cell(p)] = mix(before[cell(p)], around / 6.0, rate);
}
