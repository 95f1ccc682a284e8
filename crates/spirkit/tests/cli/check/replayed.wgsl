// Of a large dispatch, only the first workgroup with each fault is interpreted.
// FAIL: check % --groups 8192 --in values=iota:524288 -q --stats
@group(0) @binding(0) var<storage, read_write> values: array<u32>;
var<workgroup> tile: array<u32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    tile[i] = values[id.x];
    workgroupBarrier();
    let next = tile[i + 2] + tile[0];
    values[id.x] = next;
    if id.x == 500000 {
        tile[0] = next;
    }
}
