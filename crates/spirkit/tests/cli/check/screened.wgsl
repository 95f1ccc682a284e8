// A large dispatch runs on the JIT, and on the interpreter only once it has something to explain.
// RUN: check % --groups 512 --in values=iota:32768 -q --stats
// FAIL: check % --groups 512 --in values=iota:32768 -q -D last=64 --threads 1
override last = 63u;
@group(0) @binding(0) var<storage, read_write> values: array<u32>;
var<workgroup> tile: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    tile[i] = values[id.x];
    workgroupBarrier();
    values[id.x] = tile[last - i];
}
