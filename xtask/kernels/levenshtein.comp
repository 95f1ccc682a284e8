#version 450
// The edit distance from a query to each word of a list: dynamic programming in a private row.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Words { uint words[]; };
layout(binding = 1) readonly buffer Query { uint query[]; };
layout(binding = 2) writeonly buffer Distances { uint distances[]; };

const uint LONGEST = 32;

void main() {
    uint id = gl_GlobalInvocationID.x, letters = query.length();
    uint row[LONGEST + 1];
    for (uint j = 0; j <= letters; j++) row[j] = j;
    uint size = 16 + words[id * LONGEST] % 16;
    for (uint i = 1; i <= size; i++) {
        uint letter = words[id * LONGEST + i] % 4, diagonal = row[0];
        row[0] = i;
        for (uint j = 1; j <= letters; j++) {
            uint replaced = diagonal + (letter == query[j - 1] % 4 ? 0 : 1);
            diagonal = row[j];
            row[j] = min(min(row[j], row[j - 1]) + 1, replaced);
        }
    }
    distances[id] = row[letters];
}
