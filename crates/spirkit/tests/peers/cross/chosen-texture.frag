// --to glsl --profile 300es --verify gives [verified]
// --to glsl --profile 300es gives switch (
// --to hlsl --profile sm50 gives switch (
// --to msl --verify gives [verified]
// --to wgsl --verify gives [verified]
#version 450
layout(binding = 0) uniform sampler2D layers[3];
layout(push_constant) uniform Draw { uint layer; } draw;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() { colour = texture(layers[draw.layer % 3u], uv); }
