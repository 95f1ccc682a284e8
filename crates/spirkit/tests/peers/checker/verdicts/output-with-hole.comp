// The middle element of five is left out.
// CHECK: --in result=zeros:5 => warning[unwritten-output]
// CHECK: --in result=zeros:4 =>
#version 450
layout(local_size_x = 2) in;
layout(binding = 0) writeonly buffer Out { float result[]; };

void main() {
    uint i = gl_LocalInvocationIndex;
    result[i] = 1.0;
    result[result.length() - 1 - i] = 2.0;
}
