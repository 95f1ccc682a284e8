// --to glsl --profile 450 gives binding = 16
#version 450
layout(set = 1, binding = 0) uniform Paint { vec4 tint; } paint;
layout(location = 0) out vec4 colour;
void main() { colour = paint.tint; }
