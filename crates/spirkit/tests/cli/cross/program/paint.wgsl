// RUN: cross % --to hlsl
// RUN: cross % --to msl
// RUN: cross % --to wgsl
// RUN: cross % --to glsl --profile 330
@group(0) @binding(0) var<uniform> tint: vec4f;
@group(0) @binding(1) var albedo: texture_2d<f32>;
@group(0) @binding(2) var smoothly: sampler;
@group(1) @binding(0) var<uniform> view: mat4x4f;

@fragment
fn paint(@location(1) @interpolate(flat) uv: vec2f) -> @location(0) vec4f {
    let colour = textureSample(albedo, smoothly, uv);
    if colour.a < 0.5 {
        discard;
    }
    return view * colour * tint;
}
