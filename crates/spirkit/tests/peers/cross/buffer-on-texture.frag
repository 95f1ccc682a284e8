// --to msl --verify gives a buffer and a texture share a binding
#version 450
layout(binding = 0) uniform Tint { vec4 tint; };
layout(binding = 0) uniform sampler2D colours;
layout(location = 0) out vec4 colour;
void main() { colour = tint + texture(colours, gl_FragCoord.xy); }
