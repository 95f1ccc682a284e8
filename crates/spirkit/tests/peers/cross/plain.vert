// --to hlsl gives SV_Position
// --to msl --verify gives [[position]]
// --to wgsl --verify gives @vertex
// --to glsl --flip-y gives -gl_Position.y
#version 450
void main() { gl_Position = vec4(0.0); }
