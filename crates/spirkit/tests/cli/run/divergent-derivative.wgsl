// The branch parts the pixels of a quad at x = 3, and not at x = 2.
// FAIL: check % --size 4x2 --in edge=3 -q
// RUN: check % --size 4x2 --in edge=2 -q
// FAIL: check % --size 4x2 --in edge=0 -q --deny non-finite

diagnostic(off, derivative_uniformity);

@group(0) @binding(0) var<uniform> edge: f32;

@fragment
fn main(@builtin(position) at: vec4f) -> @location(0) f32 {
    if at.x < edge {
        return select(0.0, 1.0, dpdx(at.x * at.x) > 3);
    }
    return 1 / (at.x + at.y + edge - 3);
}
