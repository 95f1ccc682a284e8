// --to hlsl --verify --in n=16777217 gives [verified]
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer B { uint n, r; };
void main() { r = uint(floor(double(n) + 0.5lf)); }
