// --to msl --verify lacks .v.y
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) volatile buffer B { uvec4 v; uint r; };
void main() { r = v.y; }
