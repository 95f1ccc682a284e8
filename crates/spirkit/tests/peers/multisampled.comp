#version 450
// Every sample of every layer is given, read and changed.
layout(local_size_x = 3, local_size_y = 2, local_size_z = 2) in;

layout(binding = 0, r32i) uniform iimage2DMSArray counts;
layout(binding = 1) uniform sampler2DMS shades;
layout(binding = 2, rgba16f) uniform writeonly image2DMS copies;

void main() {
    ivec3 p = ivec3(gl_LocalInvocationID);
    for (int i = 0; i < 4; i++) {
        imageStore(counts, p, i, imageLoad(counts, p, i) * 100 + i);
        if (p.z == 0) imageStore(copies, p.xy, 3 - i, texelFetch(shades, p.xy, i) + i);
    }
}
