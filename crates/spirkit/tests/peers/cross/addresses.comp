// --to hlsl --profile dxc gives vk::RawBufferLoad<float4>(
// --to hlsl --profile sm66 gives error[unsupported]: spirkit does not write device addresses
// --to msl gives const device Source* __restrict source;
// --to msl --verify gives [verified]
#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference, std430) readonly restrict buffer Source { vec4 value; };
layout(buffer_reference, std430) buffer Target { vec4 value; };
layout(push_constant) uniform Call { Source source; Target target; } call;
void main() { call.target.value = call.source.value * 2.0; }
