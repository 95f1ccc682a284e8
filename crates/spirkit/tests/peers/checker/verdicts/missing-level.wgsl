// The texel is inside the picture, but the level does not exist.
// CHECK: --in level=3 => error[out-of-bounds]
// SAYS: level 3 of `picture` is out of bounds: it has 3 levels
@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> result: vec4f;
@group(0) @binding(2) var<uniform> level: u32;

@compute @workgroup_size(1) fn main() {
  result = textureLoad(picture, vec2(0, 0), level);
}
