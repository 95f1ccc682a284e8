#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
// A quantised layer: bytes times bytes, summed in 32 bits and narrowed again.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Weights { i8vec4 weights[]; };
layout(binding = 1) readonly buffer Activations { i8vec4 activations[]; };
layout(binding = 2) writeonly buffer Outputs { int8_t outputs[]; };
layout(push_constant) uniform Params { uint width; uint depth; };

void main() {
    uvec2 p = gl_GlobalInvocationID.xy;
    int sum = 0;
    for (uint k = 0; k < depth; k++) {
        ivec4 products = ivec4(weights[k * width + p.x]) * ivec4(activations[p.y * depth + k]);
        sum += products.x + products.y + products.z + products.w;
    }
    outputs[p.y * width + p.x] = int8_t(clamp(sum >> 11, -128, 127));
}
