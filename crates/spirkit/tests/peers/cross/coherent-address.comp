// --to msl --verify gives coherent(device)
#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 1) in;
layout(buffer_reference) coherent buffer R { uint tickets; uint d[2]; uint r; };
layout(push_constant) uniform P { R p; };
void main() { p.d[gl_WorkGroupID.x] = 1u; memoryBarrierBuffer(); if (atomicAdd(p.tickets, 1u) == 1u) { memoryBarrierBuffer(); p.r = p.d[1u - gl_WorkGroupID.x]; } }
