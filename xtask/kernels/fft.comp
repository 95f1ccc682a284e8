#version 450
// Each workgroup transforms 256 complex numbers, by decimation in time.
layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Signal { vec2 signal[]; };
layout(binding = 1) writeonly buffer Spectrum { vec2 spectrum[]; };

shared vec2 points[256];

vec2 rotate(vec2 z, float angle) {
    float c = cos(angle), s = sin(angle);
    return vec2(z.x * c - z.y * s, z.x * s + z.y * c);
}

void main() {
    uint lane = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * 256;
    for (uint at = lane; at < 256; at += 128) points[bitfieldReverse(at) >> 24] = signal[first + at];
    barrier();
    for (uint reach = 1; reach < 256; reach *= 2) {
        uint phase = lane & (reach - 1), low = 2 * lane - phase;
        vec2 even = points[low], odd = rotate(points[low + reach], -3.14159265 * float(phase) / float(reach));
        points[low] = even + odd;
        points[low + reach] = even - odd;
        barrier();
    }
    for (uint at = lane; at < 256; at += 128) spectrum[first + at] = points[at];
}
