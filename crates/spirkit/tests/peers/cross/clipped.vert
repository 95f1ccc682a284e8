// --to hlsl --verify gives [verified]
#version 450
layout(location = 0) in vec4 place;
void main() { gl_Position = place; gl_ClipDistance[0] = place.x; gl_ClipDistance[1] = place.y; }
