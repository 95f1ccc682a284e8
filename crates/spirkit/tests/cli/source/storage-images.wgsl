// RUN: val % --target-env vulkan1.1
@group(0) @binding(0) var layers: texture_storage_2d_array<bgra8unorm, read>;
@group(0) @binding(1) var<storage, read_write> r: f32;
@compute @workgroup_size(1) fn main() { r = textureLoad(layers, vec2(0), textureNumLayers(layers) - 1).x; }
