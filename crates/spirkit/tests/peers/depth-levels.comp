// At 17x17 the levels of a 16-bit image start at offsets that are no multiples of 4.
#version 450
layout(binding=0) uniform sampler2DShadow t; layout(binding=1) buffer B { float r; };
void main() { r = textureLod(t, vec3(.5), 0); }
