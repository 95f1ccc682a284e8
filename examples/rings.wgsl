// Rings around the middle of a picture, with their edges smoothed by a derivative.
//
//     spirkit run examples/rings.wgsl --size 640x480 --in rings=8 --out out0=rings.png -q

@group(0) @binding(0) var<uniform> rings: f32;

@fragment
fn main(@location(0) uv: vec2f) -> @location(0) vec4f {
    let wave = sin(distance(uv, vec2f(0.5)) * rings * 12.566);
    let light = saturate(0.5 + wave / max(fwidth(wave), 1e-6));
    return vec4f(light * uv, light, 1);
}
