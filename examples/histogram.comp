// Counts values from 0 to 1 into bins, and forgets that 1 itself belongs in the last. It needs glslang.
//
//     spirkit run examples/histogram.comp --in values=0.1,0.3,0.35,0.9
//     spirkit check examples/histogram.comp --in values=0.1,0.3,1    # exits 1

#version 450

#ifndef BINS
#define BINS 4
#endif

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Values { float values[]; };
layout(binding = 1) buffer Bins { uint bins[BINS]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < values.length()) {
        uint bin = uint(values[i] * BINS);  // The fix: min(..., BINS - 1)
        atomicAdd(bins[bin], 1);
    }
}
