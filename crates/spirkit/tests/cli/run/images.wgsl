// RUN: run % --in 'source=[[0,1],[1,0]]' --in copy=zeros:2x2 --in lookup=nearest --out copy=%tmp/copy.png --out copy=%tmp/copy.npy
// RUN: run % --in source=@%tmp/copy.png --in 'lookup={"filter":"linear","address":"repeat"}'
// RUN: run % --in source=@%tmp/copy.npy --in source.format=R16G16B16A16_SFLOAT --in lookup=nearest --json
// USAGE: run % --in copy=[[[0,0,0,255]]]
// USAGE: run % --in copy.format=R32_SFLOAT
// USAGE: run % --in source.format=R8_UINT
// USAGE: run % --in source=zeros:2x2x2
// USAGE: run % --in source=zeros:0x2
// USAGE: run % --in lookup=cubic

@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var lookup: sampler;
@group(0) @binding(2) var copy: texture_storage_2d<rgba8unorm, write>;

@compute @workgroup_size(2, 2)
fn main(@builtin(global_invocation_id) id: vec3u) {
    // A quarter of a texel off centre, so that filters differ.
    textureStore(copy, id.xy, textureSampleLevel(source, lookup, (vec2f(id.xy) + vec2(0.25, 0.5)) / 2, 0));
}
