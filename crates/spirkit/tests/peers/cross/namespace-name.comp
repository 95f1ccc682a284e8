// --to hlsl lacks float dx[
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Data { float heights[]; };
shared float dx[4];
void main() {
    uint i = gl_LocalInvocationIndex;
    dx[i] = heights[i + 1u] - heights[i];
    barrier();
    heights[i] = dx[3u - i];
}
