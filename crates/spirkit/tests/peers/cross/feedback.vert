// --to glsl --profile 450 --verify gives xfb_offset = 16) vec4 gl_Position;
#version 450
layout(xfb_buffer = 0, xfb_stride = 32) out gl_PerVertex { layout(xfb_offset = 16) vec4 gl_Position; };
void main() { gl_Position = vec4(gl_VertexIndex); }
