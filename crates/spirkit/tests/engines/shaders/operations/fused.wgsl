// `fma` rounds once. The results are those of exact fractions; rounding twice, or summing partial products, gives others.
// IN: a [0.1, 0.08, 0.47, 0.75]
// IN: b [0.7, 0.55, 0.72, 0.66]
// IN: c [-0.07, 0.92, 0.84, 0.59]
// OUT: c -4.470348535789981e-10 0.9640000462532043 1.1784000396728516 1.0850000381469727
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> c: array<f32>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    c[i] = fma(a[i], b[i], c[i]);
}
