// --to msl --verify gives [verified]
// --to msl --profile msl30 gives error[unsupported]: spirkit does not write an atomic operation on an image in MSL 3.0
#version 450
layout(local_size_x = 4) in;
layout(binding = 0, r32ui) uniform uimage2D counts;
void main() { imageAtomicAdd(counts, ivec2(0), 3u); }
