#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
// A filter of eight taps with a leaky rectifier, stored and computed in half precision.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Samples { f16vec4 samples[]; };
layout(binding = 1) readonly buffer Taps { f16vec4 taps[8]; };
layout(binding = 2) writeonly buffer Filtered { f16vec4 filtered[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    f16vec4 sum = f16vec4(-2.0hf);
    for (uint tap = 0; tap < 8; tap++) sum += samples[i + tap] * taps[tap];
    filtered[i] = max(sum, sum * 0.125hf);
}
