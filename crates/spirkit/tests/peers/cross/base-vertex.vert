// --to glsl --profile es gives warning[inexact]
// --to glsl --profile es --draw-bases gives draw_bases.base_vertex
// --to wgsl --draw-bases --verify gives [verified]
#version 460
void main() { gl_Position = vec4(gl_VertexIndex - gl_BaseVertex, gl_InstanceIndex - gl_BaseInstance, 0.0, 1.0); }
