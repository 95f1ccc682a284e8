// Lifts each vertex by a wave that travels along x.
//
//     spirkit run examples/wave.wgsl --in corner=[[0,0],[1,0],[0,1]] --in time=0

@group(0) @binding(0) var<uniform> time: f32;

struct Shaded {
    @builtin(position) clip: vec4f,
    @location(0) height: f32,
}

@vertex
fn main(@location(0) corner: vec2f) -> Shaded {
    let height = 0.25 * sin(radians(90.0) * corner.x + time);
    return Shaded(vec4f(corner.x, corner.y + height, 0, 1), height);
}
