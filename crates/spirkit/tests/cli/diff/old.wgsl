// RUN: diff % shuffled.wgsl
// RUN: diff % shuffled.wgsl --interface
// FAIL: diff % changed.wgsl
// FAIL: diff % changed.wgsl --interface
// FAIL: diff % changed.wgsl -q
// USAGE: diff %
struct Params { scale: f32, count: u32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> data: array<f32>;
var<private> low: f32;
var<private> high: f32;
fn twice(x: f32) -> f32 { return x + x; }
fn bound(x: f32) -> f32 { return clamp(x, low, high); }
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    high = 8;
    if id.x < params.count { data[id.x] = bound(twice(data[id.x])) * params.scale; }
}
