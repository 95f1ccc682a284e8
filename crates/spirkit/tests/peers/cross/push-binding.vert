// --to glsl --profile 450 gives binding = 15
#version 450
layout(push_constant) uniform Draw { vec4 tint; } draw;
layout(binding = 0) uniform View { vec4 shift; } view;
void main() { gl_Position = view.shift * draw.tint.w; }
