#version 450
// A particle system over an array of structures: forces, bounces, and respawning from a hash.
layout(local_size_x = 64) in;

struct Particle { vec3 position; float age; vec3 velocity; float size; vec4 colour; };
layout(binding = 0) readonly buffer Before { Particle before[]; };
layout(binding = 1) writeonly buffer After { Particle after[]; };
layout(binding = 2) uniform Params { vec4 attractors[4]; float step_time; uint frame; };

float random(inout uint state) {
    state = state * 747796405u + 2891336453u;
    uint word = (state >> (state >> 28) + 4 ^ state) * 277803737u;
    return float(word >> 22 ^ word) / 4294967296.0;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= before.length()) return;
    Particle p = before[i];
    p.age += step_time;
    if (p.age > 0.95) {
        uint state = i + frame * 7919;
        float angle = 6.2831853 * random(state), speed = random(state);
        p = Particle(vec3(0.0), 0.0, vec3(cos(angle) * speed, 2.0, sin(angle) * speed), 0.1, vec4(1.0));
    } else {
        for (int k = 0; k < 4; k++) {
            vec3 towards = attractors[k].xyz - p.position;
            p.velocity += step_time * attractors[k].w * normalize(towards) / (dot(towards, towards) + 0.1);
        }
        p.position += p.velocity * step_time;
        if (p.position.y < 0.1) p.velocity = 0.6 * reflect(p.velocity, vec3(0.0, 1.0, 0.0));
        p.colour = mix(p.colour, vec4(1.0, 0.3, 0.0, 0.0), smoothstep(0.5, 1.0, p.age));
    }
    after[i] = p;
}
