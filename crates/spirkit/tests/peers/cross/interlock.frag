// --to hlsl --profile sm60 gives RasterizerOrderedTexture2D<float> depths
// --to hlsl --profile sm60 gives counts.Store(0, asuint(
// --to msl gives raster_order_group(0)
#version 450
#extension GL_ARB_fragment_shader_interlock : require
layout(pixel_interlock_ordered) in;
layout(binding = 0, r32f) uniform image2D depths;
layout(binding = 1) buffer Counts { float last; } counts;
void main() {
    beginInvocationInterlockARB();
    imageStore(depths, ivec2(gl_FragCoord.xy), imageLoad(depths, ivec2(gl_FragCoord.xy)) + 1.0);
    counts.last = gl_FragCoord.z;
    endInvocationInterlockARB();
}
