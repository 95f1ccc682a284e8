// --to glsl --profile es --image-format rgba8 --spec 0=3 --verify gives [verified]
// --to glsl --profile es --image-format rgba8 gives rgba8) writeonly uniform highp image2D line;
// --to glsl --profile es gives error[unsupported]
// --to wgsl --image-format rgba8 --spec step=3 lacks override
#version 450
layout(constant_id = 0) const int step = 1;
layout(binding = 0) uniform sampler1D ramp;
layout(binding = 1) writeonly uniform image1D line;
void main() { imageStore(line, step, texelFetch(ramp, step, 0)); }
