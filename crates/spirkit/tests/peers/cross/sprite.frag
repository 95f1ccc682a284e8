// --to wgsl --verify gives warning[undefined]
#version 450
layout(location = 0) out vec4 colour;
void main() { colour = vec4(gl_PointCoord.x + 1.0); }
