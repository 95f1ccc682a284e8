// --to msl --verify gives [verified]
// --to msl --verify --tolerance 0 gives error[differs]
#version 450
layout(location = 0) in vec4 given;
layout(location = 0) out vec4 colour;
void main() { colour = asinh(given + 1.0); }
