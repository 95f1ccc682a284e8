// 64-bit integers and floats keep all their bits.
// GROUPS: 3 1 1
// IN: a [18446744073709551615, 4294967296, 1234567890123456789]
// IN: x [1e300, 0.1, 9007199254740991]
// OUT: products 18446744073709551613 12884901888 3703703670370370367
// OUT: quotients 18446744073 4 1234567890
// OUT: signed -1 4096 1177375688670
// OUT: y 2e300 0.30000000000000004 9007199254740992
enable wgpu_f64;

@group(0) @binding(0) var<storage> a: array<u64>;
@group(0) @binding(1) var<storage> x: array<f64>;
@group(0) @binding(2) var<storage, read_write> products: array<u64>;
@group(0) @binding(3) var<storage, read_write> quotients: array<u64>;
@group(0) @binding(4) var<storage, read_write> signed: array<i64>;
@group(0) @binding(5) var<storage, read_write> y: array<f64>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    products[i] = a[i] * 3lu;
    quotients[i] = a[i] / 1000000000lu;
    signed[i] = i64(a[i]) >> 20u;
    y[i] = x[i] + array(1e300lf, 0.2lf, 1.0lf)[i];
}
