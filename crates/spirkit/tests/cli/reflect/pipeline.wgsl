// RUN: reflect % --layout
// RUN: reflect % --entry place --entry shade --table
// RUN: reflect % --emit rust
// RUN: reflect % --emit c
// FAIL: reflect % mismatched.wgsl --entry place --entry shade
// USAGE: reflect % mismatched.wgsl
// USAGE: reflect % mismatched.wgsl --entry place
// RUN: val % mismatched.wgsl --target-env vulkan1.1
// FAIL: val % ../source/mistyped.wgsl mismatched.wgsl
struct Light { colour: vec3f, kind: u32, range: f32 }
struct Scene { count: u32, turn: mat3x3f, corners: array<vec3f, 2>, lights: array<Light> }
struct Push { scale: f32, shift: vec2f }
@group(0) @binding(0) var<storage> scene: Scene;
@group(1) @binding(2) var albedo: texture_2d<f32>;
@group(1) @binding(3) var smoothly: sampler;
@group(2) @binding(0) var<uniform> idle: vec4f;
var<immediate> push: Push;
struct Corner { @builtin(position) at: vec4f, @location(0) uv: vec2f, @location(1) depth: f32 }
@vertex fn place() -> Corner { return Corner(vec4(scene.corners[0], push.scale), push.shift, 0); }
@fragment fn shade(@location(0) uv: vec2f) -> @location(0) vec4f {
    return textureSample(albedo, smoothly, uv) * scene.lights[0].range;
}
