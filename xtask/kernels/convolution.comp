#version 450
// A direct convolution of planar images with padding, as inference runtimes generate it: one flat index for each
// output, taken apart by sizes that are only known at run time.
layout(local_size_x = 64) in;

layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) readonly buffer Weights { float weights[]; };
layout(binding = 2) writeonly buffer Target { float target[]; };
layout(push_constant) uniform Params { int side; int inputs; int outputs; int taps; };

void main() {
    int at = int(gl_GlobalInvocationID.x);
    if (at >= side * side * outputs) return;
    int x = at % side, y = at / side % side, plane = at / (side * side);

    float sum = 0.0;
    for (int channel = 0; channel < inputs; channel++) {
        for (int row = 0; row < taps; row++) {
            int from_y = y + row - taps / 2;
            if (from_y < 0 || from_y >= side) continue;
            for (int column = 0; column < taps; column++) {
                int from_x = x + column - taps / 2;
                if (from_x < 0 || from_x >= side) continue;
                float weight = weights[((plane * inputs + channel) * taps + row) * taps + column];
                sum += weight * source[(channel * side + from_y) * side + from_x];
            }
        }
    }
    target[at] = max(sum, 0.0);
}
