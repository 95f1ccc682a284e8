#version 450
// Tests instances against a frustum, picks a level of detail, and writes indirect draws.
layout(local_size_x = 64) in;

struct Instance { vec3 centre; float radius; uint mesh; };
struct Draw { uint indices; uint instances; uint first_index; int vertex_offset; uint first_instance; };
layout(binding = 0) readonly buffer Instances { Instance instances[]; };
layout(binding = 1) writeonly buffer Draws { Draw draws[]; };
layout(binding = 2) uniform View { vec4 planes[6]; vec4 eye; };
layout(binding = 3) readonly buffer Levels { uvec2 levels[]; };
layout(binding = 4) buffer Statistics { uint visible; uint of_level[4]; };

bool isVisible(Instance instance) {
    for (int i = 0; i < 6; i++) {
        if (dot(planes[i].xyz - 0.5, instance.centre) + 0.3 * planes[i].w < -0.2 * instance.radius) return false;
    }
    return true;
}

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= instances.length()) return;
    Instance instance = instances[i];
    if (!isVisible(instance)) {
        draws[i].instances = 0;
        return;
    }
    uint level = min(uint(4.0 * distance(instance.centre, eye.xyz)), 3u);
    uvec2 range = levels[instance.mesh % 64 * 4 + level];
    draws[i] = Draw(range.y, 1, range.x, 0, i);
    atomicAdd(visible, 1);
    atomicAdd(of_level[level], 1);
}
