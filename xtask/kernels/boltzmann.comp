#version 450
// A step of a lattice Boltzmann fluid with nine velocities, on a grid that wraps around and has obstacles.
layout(local_size_x = 32, local_size_y = 4) in;

layout(binding = 0) readonly buffer Before { float before[]; };
layout(binding = 1) writeonly buffer After { float after[]; };
layout(binding = 2) readonly buffer Obstacles { uint obstacles[]; };
layout(push_constant) uniform Params { ivec2 size; float omega; };

const ivec2 VELOCITIES[9] = ivec2[](
    ivec2(0, 0), ivec2(1, 0), ivec2(0, 1), ivec2(-1, 0), ivec2(0, -1), ivec2(1, 1), ivec2(-1, 1), ivec2(-1, -1), ivec2(1, -1));
const float WEIGHTS[9] = float[](4. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 9., 1. / 36., 1. / 36., 1. / 36., 1. / 36.);
const int OPPOSITES[9] = int[](0, 3, 4, 1, 2, 7, 8, 5, 6);

int cell(ivec2 p, int direction) {
    return (direction * size.y + p.y) * size.x + p.x;
}

void main() {
    ivec2 p = ivec2(gl_GlobalInvocationID.xy);
    float f[9], density = 0.0;
    vec2 flow = vec2(0.0);
    for (int i = 0; i < 9; i++) {
        f[i] = before[cell((p - VELOCITIES[i] + size) % size, i)];
        density += f[i];
        flow += f[i] * vec2(VELOCITIES[i]);
    }
    flow /= density;
    bool is_solid = obstacles[cell(p, 0)] % 16 == 0;
    for (int i = 0; i < 9; i++) {
        float along = dot(vec2(VELOCITIES[i]), flow);
        float settled = WEIGHTS[i] * density * (1.0 + 3.0 * along + 4.5 * along * along - 1.5 * dot(flow, flow));
        after[cell(p, i)] = is_solid ? f[OPPOSITES[i]] : mix(f[i], settled, omega);
    }
}
