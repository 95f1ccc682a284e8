// A missing barrier, which the override `fixed` puts in.
// FAIL: check % --in values=iota:8 -q
// RUN: check % --in values=iota:8 --spec fixed=true
// RUN: check % --in values=iota:8 -q --warn data-race --allow uninitialized --json
// FAIL: check % --in values=iota:8 -o %tmp/results --sarif -
// USAGE: check % --sarif -
// USAGE: check % --warn hang --deny hang
// USAGE: check % --allow races

override fixed = false;
@group(0) @binding(0) var<storage, read_write> values: array<f32>;
var<workgroup> tile: array<array<f32, 4>, 2>;

@compute @workgroup_size(4, 2)
fn main(@builtin(local_invocation_id) at: vec3u, @builtin(local_invocation_index) i: u32) {
    tile[at.y][at.x] = values[i];
    if fixed {
        workgroupBarrier();
    }
    values[i] = tile[1 - at.y][3 - at.x];
}
