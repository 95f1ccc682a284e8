#version 450
// One pass of a radix sort within each workgroup: private counts, a scan of them, and a stable scatter.
#define THREADS 128
#define KEYS 8
#define DIGITS 16
layout(local_size_x = THREADS) in;

layout(binding = 0) readonly buffer Unsorted { uint unsorted[]; };
layout(binding = 1) writeonly buffer Sorted { uint sorted[]; };
layout(push_constant) uniform Params { uint shift; };

shared uint places[DIGITS * THREADS];
shared uint totals[THREADS];

void main() {
    uint lane = gl_LocalInvocationID.x, block = gl_WorkGroupID.x * THREADS * KEYS, keys[KEYS];
    for (uint digit = 0; digit < DIGITS; digit++) places[digit * THREADS + lane] = 0;
    for (uint k = 0; k < KEYS; k++) {
        keys[k] = unsorted[block + lane * KEYS + k];
        places[(keys[k] >> shift & DIGITS - 1) * THREADS + lane]++;
    }
    barrier();
    uint own = 0;
    for (uint k = 0; k < DIGITS; k++) own += places[lane * DIGITS + k];
    totals[lane] = own;
    barrier();
    for (uint reach = 1; reach < THREADS; reach *= 2) {
        uint earlier = lane >= reach ? totals[lane - reach] : 0;
        barrier();
        totals[lane] += earlier;
        barrier();
    }
    uint next = totals[lane] - own;
    for (uint k = 0; k < DIGITS; k++) {
        uint count = places[lane * DIGITS + k];
        places[lane * DIGITS + k] = next;
        next += count;
    }
    barrier();
    for (uint k = 0; k < KEYS; k++) sorted[block + places[(keys[k] >> shift & DIGITS - 1) * THREADS + lane]++] = keys[k];
}
