// --to glsl gives for (uint stride = SIZE / 2u; stride > 0u; stride >>= 1)
// --to glsl gives shared float tile[derived];
// --to glsl gives int(SIZE) - 1
// --to hlsl gives uint(j) < 4u; j++)
// --to wgsl gives sum = vec4f(sum.xyz * 2.0, sum.w);
// --to msl --verify gives [verified]
// --to wgsl --verify gives [verified]
#version 450
layout(constant_id = 0) const uint SIZE = 8;
layout(binding = 0) buffer Data { vec4 total; int last; };
shared float tile[SIZE * 2];
void main() {
    vec4 sum = total;
    for (uint stride = SIZE / 2; stride > 0; stride >>= 1) tile[stride] = sum.x;
    for (int j = 0; j < 4u; j++) sum.y += tile[2];
    sum.xyz *= 2.0;
    total = sum;
    last = int(SIZE) - 1;
}
