// --to hlsl lacks WaveMatch(
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { uvec4 result; uint seed; };
uvec4 WaveMatch(uint v) { return uvec4(v + 1u); }
void main() { result = WaveMatch(seed); }
