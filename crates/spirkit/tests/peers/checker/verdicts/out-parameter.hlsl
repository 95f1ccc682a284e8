// `best` should be inout, as slangc warns.
// CHECK: =>
// SAYS: warning: use of uninitialized out parameter
RWStructuredBuffer<float> scores;
void keep_larger(float candidate, out float best) { best = max(best, candidate); }
[numthreads(1, 1, 1)]
void main() {
    float best = 0;
    keep_larger(scores[1], best);
    scores[0] = best;
}
