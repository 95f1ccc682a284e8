// RUN: cross % --to msl --remap 1.0=5 --bindings - -o %tmp/out.metal
// RUN: cross % --to glsl --profile es
// RUN: cross % --to hlsl --remap 1.0=2.7
// FAIL: cross % --to hlsl --remap 1.0=0.0 --remap 0.0=0.0
// USAGE: cross % --to msl --remap 3.3=1
// USAGE: cross % --to msl --profile es
@group(0) @binding(0) var<storage, read_write> totals: array<u32>;
@group(1) @binding(0) var<storage, read_write> counts: array<u32>;

@compute @workgroup_size(8)
fn add(@builtin(local_invocation_index) i: u32) {
    totals[i] += counts[i] * arrayLength(&counts);
}
