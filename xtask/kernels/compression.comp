#version 450
// Compresses a picture to BC1: for each block of 4x4 texels, two colours and a choice between four for each texel.
layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0, rgba8) uniform readonly image2D picture;
layout(binding = 1) writeonly buffer Blocks { uvec2 blocks[]; };

uint to565(vec3 colour) {
    uvec3 bits = uvec3(colour * vec3(31.0, 63.0, 31.0) + 0.5);
    return bits.r << 11 | bits.g << 5 | bits.b;
}

void main() {
    ivec2 block = ivec2(gl_GlobalInvocationID.xy);
    vec3 texels[16], low = vec3(1.0), high = vec3(0.0);
    for (int i = 0; i < 16; i++) {
        texels[i] = imageLoad(picture, 4 * block + ivec2(i % 4, i / 4)).rgb;
        low = min(low, texels[i]);
        high = max(high, texels[i]);
    }
    vec3 axis = high - low;
    float scale = 3.0 / max(dot(axis, axis), 1e-6);
    uint choices = 0;
    for (int i = 0; i < 16; i++) {
        uint nearest = uint(dot(texels[i] - low, axis) * scale + 0.5);
        choices |= (0x2du >> 2 * nearest & 3u) << 2 * i;
    }
    blocks[block.y * (imageSize(picture).x / 4) + block.x] = uvec2(to565(high) | to565(low) << 16, choices);
}
