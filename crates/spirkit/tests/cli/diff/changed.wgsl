struct Params { scale: f32, @align(8) count: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> data: array<f32>;
var<private> low: f32;
var<private> high: f32;
fn twice(x: f32) -> f32 { return x * x; }
fn bound(x: f32) -> f32 { return clamp(x, high, low); }
@compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {
    high = 8;
    if id.x < params.count { data[id.x] = bound(twice(data[id.x])) * params.scale; }
}
