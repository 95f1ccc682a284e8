#version 450
// Range queries in an implicit tree of boxes, with a private stack: each lane takes its own path.
layout(local_size_x = 64) in;

struct Node { vec3 centre; float weight; };
layout(binding = 0) readonly buffer Nodes { Node nodes[]; };
layout(binding = 1) readonly buffer Queries { vec4 queries[]; };
layout(binding = 2) writeonly buffer Found { float found[]; };
layout(push_constant) uniform Params { float radius; };

void main() {
    vec3 query = queries[gl_GlobalInvocationID.x].xyz;
    uint stack[32], depth = 0;
    stack[depth++] = 1;
    float sum = 0.0;
    while (depth > 0) {
        uint at = stack[--depth];
        Node node = nodes[at];
        vec3 gap = query - node.centre;
        if (all(lessThan(abs(gap), vec3(0.3)))) sum += node.weight;
        if (2 * at + 1 >= nodes.length()) continue;
        float along = gap[findMSB(at) % 3];
        if (along < radius) stack[depth++] = 2 * at;
        if (along > -radius) stack[depth++] = 2 * at + 1;
    }
    found[gl_GlobalInvocationID.x] = sum;
}
