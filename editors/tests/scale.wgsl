@group(0) @binding(0) var<storage, read_write> data: array<u32>;
var<workgroup> tile: array<u32, 128>;

fn scaled(value: u32, by: u32) -> u32 {
    let product = value * by;
    return product + 1u;
}

@compute @workgroup_size(128)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    tile[i % 128u] = scaled(data[i], 3u);
    workgroupBarrier();
    var sum = 0u;
    for (var k = 0u; k < 4u; k++) {
        sum += tile[(i + k) % 128u];
    }
    data[i] = sum;
}
