// --to msl --verify gives memory_coherence_device
#version 450
layout(local_size_x = 1) in;
layout(binding = 0, r32f) coherent uniform image2D img;
layout(binding = 1) coherent buffer B { uint tickets; float r; };
void main() {
    imageStore(img, ivec2(gl_WorkGroupID.x, 0), vec4(1.0));
    memoryBarrier();
    if (atomicAdd(tickets, 1u) == 1u) { memoryBarrier(); r = imageLoad(img, ivec2(1u - gl_WorkGroupID.x, 0)).x; }
}
