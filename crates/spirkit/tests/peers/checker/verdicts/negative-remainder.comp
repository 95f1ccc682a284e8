// A negative operand of % is undefined without `maintenance8`.
// CHECK: --in size=768 --portability => error[undefined-result]
// CHECK: --in size=768 =>
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Ring { int size; int left[4]; };
void main() {
    int i = int(gl_LocalInvocationIndex);
    left[i] = (i - 1) % size;
}
