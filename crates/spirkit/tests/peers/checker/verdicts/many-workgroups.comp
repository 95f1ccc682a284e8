// Vulkan promises 65,535 workgroups along each axis.
// CHECK: --groups 1,70000 --portability => error[non-portable]
// SAYS: 65535
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Out { uint seen; };
void main() { if (gl_WorkGroupID.x + gl_WorkGroupID.y == 69999u) seen = 1u; }
