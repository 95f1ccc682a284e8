#version 450
// One step of k-means: each point, a row of floats, finds its nearest centre and is counted there.
layout(local_size_x = 256) in;

layout(binding = 0) readonly buffer Points { float points[]; };
layout(binding = 1) readonly buffer Centres { float centres[]; };
layout(binding = 2) writeonly buffer Labels { uint labels[]; };
layout(binding = 3) buffer Counts { uint counts[]; };
layout(push_constant) uniform Params { uint count; uint clusters; uint dimensions; };

void main() {
    uint point = gl_GlobalInvocationID.x;
    if (point >= count) return;
    float least = 1e30;
    uint nearest = 0;
    for (uint cluster = 0; cluster < clusters; cluster++) {
        float squared = 0.0;
        for (uint d = 0; d < dimensions; d++) {
            float gap = points[point * dimensions + d] - centres[cluster * dimensions + d];
            squared += gap * gap;
        }
        if (squared < least) {
            least = squared;
            nearest = cluster;
        }
    }
    labels[point] = nearest;
    atomicAdd(counts[nearest], 1);
}
