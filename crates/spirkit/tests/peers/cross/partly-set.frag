// --to hlsl --profile sm60 gives float4 mixed = (float4)0;
#version 450
layout(location = 0) in vec2 given;
layout(location = 0) out vec4 colour;
void main() { vec4 mixed; mixed.xy = given; colour = mixed * 2.0; }
