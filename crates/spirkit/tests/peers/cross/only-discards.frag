// --to wgsl --verify gives warning[unverified]
#version 450
layout(location = 0) out vec4 colour;
void main() { colour = vec4(1.0); if (gl_FragCoord.x > 0.0) discard; }
