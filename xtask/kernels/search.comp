#version 450
// Finds each key's place in a sorted table by bisection.
layout(local_size_x = 128) in;

layout(binding = 0) readonly buffer Table { uint table[]; };
layout(binding = 1) readonly buffer Keys { uint keys[]; };
layout(binding = 2) writeonly buffer Places { uint places[]; };

void main() {
    uint key = keys[gl_GlobalInvocationID.x], low = 0, high = table.length();
    while (low < high) {
        uint middle = (low + high) / 2;
        if (table[middle] < key) low = middle + 1;
        else high = middle;
    }
    places[gl_GlobalInvocationID.x] = low;
}
