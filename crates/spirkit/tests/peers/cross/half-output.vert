// --to wgsl --verify gives [verified]
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(location = 0) in f16vec4 given;
layout(location = 0) out f16vec2 shade;
void main() { gl_Position = vec4(given); shade = given.xy + 1.0hf; }
