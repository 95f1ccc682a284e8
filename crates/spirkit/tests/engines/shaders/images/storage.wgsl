// Storage images of each dimension, with conversion, queries, atomics, and a write outside that is dropped.
// IN: line [10, 20, 30]
// IN: volume iota:3x2x2
// IN: layers zeros:3x1x2
// IN: colours zeros:2x1
// IN: counts zeros:1x1
// OUT: out 10 6 322  20 10 322  30 8 322
// OUT: layers 0 0 0 -1 -2 -3
// OUT: colours 0 1 0 ~0.2  1 1 0 ~0.2
// OUT: counts 60
@group(0) @binding(0) var line: texture_storage_1d<r32uint, read>;
@group(0) @binding(1) var volume: texture_storage_3d<r32uint, read>;
@group(0) @binding(2) var layers: texture_storage_2d_array<r32sint, write>;
@group(0) @binding(3) var colours: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(4) var counts: texture_storage_2d<r32uint, atomic>;
@group(0) @binding(5) var<storage, read_write> out: array<array<u32, 3>>;

@compute @workgroup_size(3)
fn main(@builtin(local_invocation_index) i: u32) {
    let size = textureDimensions(volume);
    let value = textureLoad(line, i).x;
    out[i] = array(value, textureLoad(volume, vec3(i, i % 2, 1)).x, size.x * 100 + size.y * 10 + size.z);
    textureStore(layers, vec2(i, 0), textureNumLayers(layers) - 1, vec4(-1 - i32(i)));
    textureStore(colours, vec2(i, 0), vec4(f32(i), 7, -1, 0.2));
    textureAtomicAdd(counts, vec2(0), value);
}
