// --to glsl --profile 330 --flip-y --symmetric-depth --verify gives [verified]
// --to hlsl --semantic 1=NORMAL --verify gives [verified]
// --to msl --verify gives [verified]
// --to wgsl --verify gives [verified]
#version 450
layout(push_constant) uniform Draw { mat4 model; } draw;
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 turned;
layout(location = 1, component = 2) flat out int vertex;
void main() {
    turned = normal * inverse(mat3(draw.model));
    vertex = gl_VertexIndex;
    gl_Position = draw.model * vec4(position, 1.0);
}
