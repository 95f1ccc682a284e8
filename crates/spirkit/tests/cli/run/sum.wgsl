// The workgroups cover what was given.
// RUN: run % --in x=iota:1000
// RUN: run % --in x=iota:1000 --groups 1
// RUN: run % --in x=iota:1000 --missing zero
// USAGE: run % --in x=iota:1000 --missing error

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&x) {
        atomicAdd(&total, x[id.x]);
    }
}
