// --to msl --verify gives math_mode(safe)
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer B { float a, b, lost; };
void main() { precise float s = a + b; precise float e = b - (s - a); lost = e; }
