#version 450
#extension GL_EXT_debug_printf : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// A value of each width and kind.
layout(constant_id = 0) const uint repeats = 0;
layout(binding = 0) buffer B { int number; };

void main() {
    debugPrintfEXT("narrow %d %u %.1f %d", int8_t(number), uint16_t(number), float16_t(number), number < 0);
    debugPrintfEXT("wide %ld %.2f", int64_t(number) << 40, double(number) / 4);
    debugPrintfEXT("vectors %v2d and %.1v3f", ivec2(number, 5), vec3(number, 0.5, 2));
    for (uint i = 0; i < repeats; i++) debugPrintfEXT("again %u %v2u", i, uvec2(i));
    number++;
}
