// --to hlsl --verify gives [verified]

// slangc misplaces a Load3 or a Store3 at a constant multiple of 12.
#version 450
layout(binding = 0) buffer Data { vec3 points[7]; };
void main() {
    points[6] = points[3] + points[1];
}
