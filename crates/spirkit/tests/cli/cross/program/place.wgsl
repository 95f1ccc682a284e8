// Together with paint.wgsl, `view` has one index in both stages.
// RUN: cross % --to hlsl --profile sm50 --semantic 0=POSITION --flip-y
// RUN: cross % --to glsl --profile 300es --symmetric-depth --draw-bases
// RUN: cross % paint.wgsl --to msl -o %tmp --bindings -
// USAGE: cross % paint.wgsl --to msl
// USAGE: cross % --to hlsl --semantic 0=1st
// USAGE: cross % --to glsl --fixup-clipspace
struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) unread: f32,
    @location(1) uv: vec4f,
}

@group(1) @binding(0) var<uniform> view: mat4x4f;

@vertex
fn place(@location(0) corner: vec3f, @builtin(instance_index) instance: u32) -> Varyings {
    return Varyings(view * vec4f(corner, 1.0), 1.0, vec4f(corner, f32(instance)));
}
