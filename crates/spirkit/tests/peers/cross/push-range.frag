// --to glsl --profile 450 gives Draw_fragment
#version 450
layout(push_constant) uniform Draw { layout(offset = 16) vec4 tint; } paint;
layout(location = 0) out vec4 colour;
void main() { colour = paint.tint; }
