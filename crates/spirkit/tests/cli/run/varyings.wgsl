// A fragment shader's inputs are given, generated, or the picture's coordinates; its depth is an output too.
// RUN: run % --size 2x1 --in tint=[1,2,3] --in kind=7 --compare interp
// RUN: run % --size 2x1
// RUN: run % --size 2x2 --in tint=[1,2,3] --in kind=7 --trace 1,0 -q
// USAGE: run % --size 2x2 --trace 2,0
// USAGE: run % --missing error

struct Shaded {
    @location(0) colour: vec3f,
    @location(2) echo: i32,
    @builtin(frag_depth) distance: f32,
}

@fragment
fn main(@location(0) tint: vec3f, @location(1) uv: vec2f, @location(3) @interpolate(flat) kind: i32) -> Shaded {
    return Shaded(tint, -kind, uv.x);
}
