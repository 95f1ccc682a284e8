// --to hlsl --verify --in x=nan gives [verified]
// --to hlsl gives precise
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer B { float x, y; uint ne, nlt, nan; };
void main() { ne = uint(x != x); nlt = uint(!(x < y)); nan = uint(isnan(x)); }
