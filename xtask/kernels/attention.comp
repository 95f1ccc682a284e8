#version 450
// Causal attention with a running softmax: each invocation keeps one query and its output in private arrays.
#define HEAD 8
layout(local_size_x = 32) in;

layout(binding = 0) readonly buffer Queries { vec4 queries[]; };
layout(binding = 1) readonly buffer Keys { vec4 keys[]; };
layout(binding = 2) readonly buffer Values { vec4 values[]; };
layout(binding = 3) writeonly buffer Results { vec4 results[]; };
layout(push_constant) uniform Params { uint tokens; };

void main() {
    uint token = gl_GlobalInvocationID.x, first = gl_WorkGroupID.y * tokens;
    vec4 query[HEAD], result[HEAD];
    for (uint d = 0; d < HEAD; d++) {
        query[d] = queries[(first + token) * HEAD + d] * 0.177;
        result[d] = vec4(0.0);
    }
    float top = -1e30, total = 0.0;
    for (uint other = 0; other <= token; other++) {
        float score = 0.0;
        for (uint d = 0; d < HEAD; d++) score += dot(query[d], keys[(first + other) * HEAD + d]);
        float higher = max(top, score), fade = exp(top - higher), weight = exp(score - higher);
        for (uint d = 0; d < HEAD; d++) result[d] = result[d] * fade + weight * values[(first + other) * HEAD + d];
        total = total * fade + weight;
        top = higher;
    }
    for (uint d = 0; d < HEAD; d++) results[(first + token) * HEAD + d] = result[d] / total;
}
