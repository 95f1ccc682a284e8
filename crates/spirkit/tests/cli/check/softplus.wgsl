// What is looked for only on request.
// RUN: check % --in x=[0,100] -q
// FAIL: check % --in x=[0,100] -q --deny non-finite --warn imprecise

@group(0) @binding(0) var<storage, read_write> x: array<f32>;

@compute @workgroup_size(2)
fn main(@builtin(local_invocation_index) i: u32) {
    let softplus = log(1 + exp(x[i]));
    x[i] = softplus * tanh(x[i]);
}
