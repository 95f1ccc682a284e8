// A vertex shader alone, on given and on generated attributes.
// RUN: run % --in corner=[[1,2],[3,4],[5,6]] --in bone=[0,1,0] --in shifts=[10,20] --compare interp
// RUN: run % --in in0=[[1,2]] --in bone=[1] --in shifts=[10,20] --vertices 1,2 --expect out0=[0,100]
// RUN: run % --in shifts=iota:16 --json --vertices 2
// RUN: run % --in corner=[[1,2],[3,4]] --in bone=[0,1] --in shifts=[10,20] --trace 1 -q
// FAIL: check % --in corner=[[1,2],[3,4],[5,6]] --in bone=[0,1,2] --in shifts=[10,20] -q
// USAGE: run % --in corner=[[1,2],[3,4]] --in bone=[0,1,0]
// USAGE: run % --size 4x4

@group(0) @binding(0) var<storage> shifts: array<f32>;

struct Shaded {
    @builtin(position) clip: vec4f,
    @location(0) @interpolate(flat) tag: u32,
}

@vertex
fn main(
    @location(0) corner: vec2f,
    @location(1) bone: u32,
    @builtin(vertex_index) vertex: u32,
    @builtin(instance_index) instance: u32,
) -> Shaded {
    return Shaded(vec4f(corner + shifts[bone], 0, 1), vertex + 100 * instance);
}
