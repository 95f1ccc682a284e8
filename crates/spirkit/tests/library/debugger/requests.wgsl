struct Item { at: vec3f, turn: mat2x2f, count: i32 }
@group(0) @binding(0) var<storage, read_write> items: array<Item>;
@group(0) @binding(1) var picture: texture_storage_2d<rgba8unorm, write>;
var<workgroup> tile: array<u32, 4>;

fn bump(count: ptr<function, u32>) {
    *count += 1;
}

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var count = id.x;
    for (var k = 0u; k < 3; k++) {
        bump(&count);
        tile[(id.x + k) % 4] = count;
    }
    items[id.x].count = i32(count);
    textureStore(picture, id.xy, vec4f(1));
}
