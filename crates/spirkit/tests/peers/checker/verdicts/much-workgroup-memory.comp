// 96 KiB is more than Vulkan promises.
// CHECK: --portability => error[non-portable]
// SAYS: 98304 bytes
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Out { uint result; };
shared uint table[24576];

void main() {
    table[24575] = 1u;
    result = table[24575];
}
