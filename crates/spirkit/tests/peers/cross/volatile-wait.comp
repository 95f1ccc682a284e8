// --to hlsl gives InterlockedOr
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) volatile coherent buffer B { uint flag; uint r; };
void main() { if (gl_WorkGroupID.x == 0u) { flag = 1u; } else { while (flag == 0u) {} r = 7u; } }
