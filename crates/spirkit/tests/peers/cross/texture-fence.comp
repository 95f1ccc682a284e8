// --to msl --verify gives .fence()
#version 450
layout(local_size_x = 1) in;
layout(binding = 0, r32f) uniform image2D img;
layout(binding = 1) buffer B { float r; };
void main() { imageStore(img, ivec2(0), vec4(7.0)); r = imageLoad(img, ivec2(0)).x; }
