// The last invocation reads past the end, unless `fixed`. WGSL makes that harmless, but it is still a fault.
// FAIL: check % --in samples=[1,4,9,16] --in steps=zeros:4
// RUN: check % --in samples=[1,4,9,16] --in steps=zeros:4 --spec fixed=true
// RUN: run % --in samples=[1,4,9,16] --in steps=zeros:4 --spec fixed=true --trace 2 -q
// USAGE: run % --trace 4

override fixed = false;
@group(0) @binding(0) var<storage> samples: array<i32>;
@group(0) @binding(1) var<storage, read_write> steps: array<i32>;

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let end = arrayLength(&samples) - u32(fixed);
    if id.x < end {
        steps[id.x] = samples[id.x + 1] - samples[id.x];
    }
}
