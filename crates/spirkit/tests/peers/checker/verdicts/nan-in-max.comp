// Devices differ on what `max` and `clamp` make of a NaN.
// CHECK: --in x=nan --portability => error[undefined-result] error[undefined-result]
// CHECK: --in x=0.5 --portability =>
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Data { float x; float floored; float limited; };
void main() {
    floored = max(0.0, x);
    limited = clamp(x, 0.0, 1.0);
}
