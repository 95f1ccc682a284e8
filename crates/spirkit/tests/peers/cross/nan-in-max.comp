// --to msl --verify --in zero=0 gives [undefined]
#version 450
layout(binding = 0) buffer Data { float zero; float larger; };
void main() { larger = max(1.0, zero / zero); }
