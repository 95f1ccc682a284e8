#version 450
// Prices an Asian option by random walks: a generator, Box-Muller and an exponential at each step.
layout(local_size_x = 256) in;

layout(binding = 0) writeonly buffer Payoffs { float payoffs[]; };
layout(push_constant) uniform Params { float drift; float volatility; uint steps; };

uint state;

float uniformDeviate() {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return (float(state >> 8) + 0.5) / 16777216.0;
}

void main() {
    state = gl_GlobalInvocationID.x * 2654435761u + 1u;
    float price = 1.0, sum = 0.0;
    for (uint i = 0; i < steps; i++) {
        float radius = sqrt(-2.0 * log(uniformDeviate()));
        price *= exp(drift + volatility * radius * cos(6.2831853 * uniformDeviate()));
        sum += price;
    }
    payoffs[gl_GlobalInvocationID.x] = max(sum / float(steps) - 0.9, 0.0);
}
