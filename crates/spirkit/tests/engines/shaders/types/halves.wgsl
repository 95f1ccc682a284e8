// Halves round to even after each operation, overflow to infinity and keep their denormals.
// IN: a [2048, 2050, 65504, 0.00006103515625, 1.5]
// IN: b [1, 1, 32, 0.5, -0.25]
// OUT: sums 2048 2052 inf 0.5 1.25
// OUT: products 2048 2050 inf 0.000030517578125 -0.375
enable f16;

@group(0) @binding(0) var<storage> a: array<f16>;
@group(0) @binding(1) var<storage> b: array<f16>;
@group(0) @binding(2) var<storage, read_write> sums: array<f16>;
@group(0) @binding(3) var<storage, read_write> products: array<f32>;

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    sums[i] = a[i] + b[i];
    products[i] = f32(a[i] * b[i]);
}
