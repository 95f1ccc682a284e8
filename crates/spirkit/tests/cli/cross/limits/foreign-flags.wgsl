// USAGE: cross % --hlsl --shader-model 50
// USAGE: cross % --to glsl --fixup-clipspace
// USAGE: cross % --to msl --msl-pad-fragment-output
// RUN: cross % --to glsl --flip-vert-y --entry main --output -
@vertex
fn main(@location(0) place: vec4f) -> @builtin(position) vec4f {
    return place;
}
