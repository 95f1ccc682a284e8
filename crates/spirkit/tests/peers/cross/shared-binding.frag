// --to glsl --verify gives [verified]
#version 450
layout(binding = 0) uniform texture2D albedo;
layout(binding = 0) uniform sampler smoothly;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() { colour = texture(sampler2D(albedo, smoothly), uv); }
