// --to msl --verify gives [verified]
// --to msl lacks threadgroup float2x2
#version 450
layout(local_size_x = 2) in;
shared mat2 m;
layout(binding = 0) buffer B { mat2 a; vec2 v[2]; };
void main() { if (gl_LocalInvocationIndex == 0u) m = a; barrier(); v[gl_LocalInvocationIndex] = m[gl_LocalInvocationIndex]; }
