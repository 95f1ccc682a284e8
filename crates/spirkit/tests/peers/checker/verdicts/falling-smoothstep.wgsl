// WGSL defines falling edges.
// CHECK: --in v=1,0,0.25,0 =>
// SAYS: 0.84375
@group(0) @binding(0) var<storage, read_write> v: array<f32, 4>;
@compute @workgroup_size(1)
fn main() { v[3] = smoothstep(v[0], v[1], v[2]); }
