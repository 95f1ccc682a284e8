// Elementary, geometric, matrix and packing functions.
// IN: x [0.5, 2, 3]
// OUT: elementary ~0.4794255 ~1.6487213 ~-0.6931472 ~0.4621172  ~0.9092974 ~7.3890561 ~0.6931472 ~0.9640276
// OUT: elementary ~0.1411200 ~20.0855369 ~1.0986123 ~0.9950548
// OUT: geometric ~2.5 -2 ~0.3535534 0  ~10 -8 ~2.8284271 2  ~15 -12 ~5.1961524 3
// OUT: matrices -4 2.5 5.5 7  2 4 7 10  6 5 8 12
// OUT: packed 3154130944 32 3154132992 128 3154133504 191
@group(0) @binding(0) var<storage> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> elementary: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> geometric: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> matrices: array<vec4f>;
@group(0) @binding(4) var<storage, read_write> packed: array<vec2u>;

@compute @workgroup_size(3)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    elementary[i] = vec4(sin(v), exp(v), log(v), tanh(v));
    geometric[i] = vec4(length(vec2(3, 4) * v), cross(vec3(v, 0, 0), vec3(0, 0, 4)).y, pow(v, 1.5), round(v));
    let m = mat2x2(v, 2, 3, 4);
    matrices[i] = vec4(determinant(m), (vec2(1.0) * m).x, (m * vec2(1.0)).x + 2, (m * transpose(mat2x2f(2, 0, 2, 0)))[0].x);
    packed[i] = vec2(pack2x16float(vec2(v, -1)), pack4x8unorm(vec4(v / 4 + 0.0001, 0, 0, 0)));
}
