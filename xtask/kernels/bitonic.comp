#version 450
// Each workgroup sorts 512 keys in workgroup memory, with a barrier after each of 45 rounds.
layout(local_size_x = 256) in;

layout(binding = 0) buffer Keys { uint keys[]; };

shared uint run[512];

void main() {
    uint lane = gl_LocalInvocationID.x, first = gl_WorkGroupID.x * 512;
    run[lane] = keys[first + lane];
    run[lane + 256] = keys[first + lane + 256];
    barrier();
    for (uint span = 2; span <= 512; span *= 2) {
        for (uint gap = span / 2; gap > 0; gap /= 2) {
            uint low = 2 * lane - (lane & (gap - 1));
            uint a = run[low], b = run[low + gap];
            if ((a > b) == ((low & span) == 0)) {
                run[low] = b;
                run[low + gap] = a;
            }
            barrier();
        }
    }
    keys[first + lane] = run[lane];
    keys[first + lane + 256] = run[lane + 256];
}
