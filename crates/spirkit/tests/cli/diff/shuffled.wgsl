// The same as old.wgsl, under other names and in another order.
var<private> most: f32;
var<private> least: f32;
fn limit(v: f32) -> f32 { return clamp(v, least, most); }
fn doubled(v: f32) -> f32 { return v + v; }
struct Settings { gain: f32, length: u32 }
@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage, read_write> values: array<f32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) at: vec3u) {
    most = 8;
    if at.x < settings.length { values[at.x] = limit(doubled(values[at.x])) * settings.gain; }
}
