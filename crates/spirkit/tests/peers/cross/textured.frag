// --to glsl --profile 300es --verify gives [verified]
// --to hlsl --profile sm50 --verify gives [verified]
// --to msl --verify gives [verified]
// --to msl --argument-buffers --verify gives [verified]
// --to msl --argument-buffers gives constant Set1& set_1 [[buffer(1)]]
// --to wgsl --verify gives [verified]
// --to wgsl --argument-buffers gives error: only MSL has argument buffers
#version 450
layout(set = 0, binding = 0) uniform Paint { vec4 tint; } paint;
layout(set = 1, binding = 2) uniform sampler2D albedo;
layout(set = 1, binding = 3) uniform samplerCube sky;
layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 normal;
layout(location = 2) flat in int choice;
layout(location = 0) out vec4 colour;
void main() {
    colour = texture(albedo, uv) * paint.tint + textureLod(sky, normal, 0.0) + texelFetch(albedo, ivec2(choice & 1), 0);
    if (gl_FragCoord.x < 8.0) discard;
}
