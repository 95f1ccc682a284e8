// One generation of Conway's Life on a torus, with the guards that naga puts around `%`.

@group(0) @binding(0) var<uniform> size: vec2u;
@group(0) @binding(1) var<storage, read> before: array<u32>;
@group(0) @binding(2) var<storage, read_write> after: array<u32>;

fn alive(x: u32, y: u32) -> u32 {
    return before[(y % size.y) * size.x + x % size.x] & 1;
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var block = 0u;
    for (var dy = 0u; dy < 3; dy++) {
        for (var dx = 0u; dx < 3; dx++) {
            block += alive(id.x + size.x + dx - 1, id.y + size.y + dy - 1);
        }
    }
    after[id.y * size.x + id.x] = u32(block == 3 || (block == 4 && alive(id.x, id.y) == 1));
}
