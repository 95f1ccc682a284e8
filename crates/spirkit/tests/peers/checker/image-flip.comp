#version 450
// Flips an image in place. Bug: the fence is for buffers.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba8) coherent uniform image2D picture;

void main() {
    ivec2 at = ivec2(gl_LocalInvocationID.xy);
    vec4 texel = imageLoad(picture, ivec2(at.x, 7 - at.y));
#ifdef BUG
    memoryBarrierBuffer();
#else
    memoryBarrierImage();
#endif
    barrier();
    imageStore(picture, at, texel);
}
