// --to glsl gives mat4 skin = bones[0] * weights.x + bones[1] * weights.y - bones[2];
// --to glsl gives mat3(skin) * normal
// --to hlsl gives (float3x3)skin
// --to hlsl gives #pragma pack_matrix(row_major)
// --to glsl --verify gives [verified]
// --to hlsl --verify gives [verified]
// --to msl --verify gives [verified]
// --to wgsl --verify gives [verified]
#version 450
layout(binding = 0) uniform Skeleton { mat4 bones[3]; };
layout(location = 0) in vec3 normal;
layout(location = 1) in vec2 weights;
layout(location = 0) out vec3 turned;
void main() {
    mat4 skin = weights.x * bones[0] + weights.y * bones[1] - bones[2];
    turned = mat3(skin) * normal;
    gl_Position = skin[3];
}
