#version 450
// Skins each vertex by four matrices, which its packed joints name.
layout(local_size_x = 64) in;

struct Vertex { vec3 position; uint joints; vec3 normal; uint weights; };
layout(binding = 0) readonly buffer Vertices { Vertex vertices[]; };
layout(binding = 1) readonly buffer Bones { mat4 bones[]; };
layout(binding = 2) writeonly buffer Skinned { float skinned[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    Vertex vertex = vertices[i];
    vec4 weights = unpackUnorm4x8(vertex.weights);
    mat4 blend = mat4(0.0);
    for (int k = 0; k < 4; k++) blend += weights[k] * bones[bitfieldExtract(vertex.joints, 8 * k, 6)];
    vec3 position = (blend * vec4(vertex.position, 1.0)).xyz, normal = normalize(mat3(blend) * vertex.normal);
    for (int axis = 0; axis < 3; axis++) {
        skinned[6 * i + axis] = position[axis];
        skinned[6 * i + 3 + axis] = normal[axis];
    }
}
