#version 450
// Converts a frame of NV12 video, whose bytes lie packed in words, to RGBA.
layout(local_size_x = 16, local_size_y = 16) in;

layout(binding = 0) readonly buffer Frame { uint frame[]; };
layout(binding = 1) writeonly buffer Pixels { uint pixels[]; };
layout(push_constant) uniform Params { uint width; uint height; };

float byteAt(uint offset) {
    return float(bitfieldExtract(frame[offset / 4], int(offset % 4 * 8), 8));
}

void main() {
    uvec2 p = gl_GlobalInvocationID.xy;
    if (p.x >= width || p.y >= height) return;
    uint chroma = width * height + p.y / 2 * width + (p.x & ~1u);
    float y = 1.164 * (byteAt(p.y * width + p.x) - 16.0), u = byteAt(chroma) - 128.0, v = byteAt(chroma + 1) - 128.0;
    vec3 rgb = vec3(y + 1.793 * v, y - 0.213 * u - 0.533 * v, y + 2.112 * u);
    pixels[p.y * width + p.x] = packUnorm4x8(vec4(rgb / 255.0, 1.0));
}
