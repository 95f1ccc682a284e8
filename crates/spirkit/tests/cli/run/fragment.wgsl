// RUN: run % --size 4x2 --in weights=[1,10] --compare interp
// FAIL: check % --size 4x3 --in weights=[1,10]
// USAGE: run % --groups 2
// USAGE: run % --size 0x4
// RUN: run % --size 2x1 --in weights=[1] --json
@group(0) @binding(0) var<storage> weights: array<f32>;

@fragment
fn main(@builtin(position) at: vec4f, @location(0) uv: vec2f) -> @location(0) f32 {
    if at.x > 3 { discard; }
    return uv.x * weights[u32(at.y)];
}
