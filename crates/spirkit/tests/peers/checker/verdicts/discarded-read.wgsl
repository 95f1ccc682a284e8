// The value that is read out of bounds is thrown away.
// CHECK: --in x=1,2,3,4 --in y=zeros:4 => warning[discarded-read]
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    y[i] = select(0.0, x[i - 1u], i > 0u);
}
