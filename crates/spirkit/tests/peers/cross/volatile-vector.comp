// --to msl gives (volatile device uint*)(device uint*)
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) volatile coherent buffer B { uvec2 pair; uint flag; uint r; };
void main() { flag = 1u; uvec2 p; do { p = pair; } while (p.x == 0u); flag = 2u; r = p.y; }
