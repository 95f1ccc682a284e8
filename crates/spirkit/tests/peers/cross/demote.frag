// --to glsl --profile es --target-env vulkan1.3 gives discard;
#version 450
layout(location = 0) in vec4 paint;
layout(location = 0) out vec4 colour;
void main() { if (paint.a < 0.5) discard; colour = paint; }
