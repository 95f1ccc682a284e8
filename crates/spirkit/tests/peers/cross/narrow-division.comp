// --to hlsl gives / int(min16int(
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { int top, bottom, quotient; };
void main() { quotient = int(int16_t(top) / int16_t(bottom)); }
