// One finding is accepted by its comment, one by a flag, and the last by a baseline.
// FAIL: check % --in out=zeros:3 -q --allow data-race@accepted.wgsl:12 --save-baseline %tmp/known.json
// RUN: check % --in out=zeros:3 -q --baseline %tmp/known.json -o %tmp/text --coverage -
// FAIL: check % --in out=zeros:3 -o %tmp/text --save-baseline -
// USAGE: check % --allow data-race@accepted.wgsl
// USAGE: check % --baseline %
@group(0) @binding(0) var<storage, read_write> out: array<u32>;

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {
    out[0] = i; // spirkit: allow data-race
    out[1] = i;
    out[2] = i;
    if i > 1 {
        out[i] = 0;
    }
}
