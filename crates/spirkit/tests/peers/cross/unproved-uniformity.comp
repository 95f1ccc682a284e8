// --to wgsl gives error[unsupported]
// --to hlsl --profile sm50 gives error[unsupported]
// --to hlsl --profile sm60 gives GroupMemoryBarrierWithGroupSync
// --to wgsl --profile naga --verify --in count=4 gives [verified]
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) uniform Params { uint count; };
layout(binding = 1) buffer Data { float values[4]; };
shared float tile[4];
void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;
    tile[i] = values[i];
    barrier();
    values[i] = tile[3u - i];
}
