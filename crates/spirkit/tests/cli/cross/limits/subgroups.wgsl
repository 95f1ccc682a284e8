// Tint demands the directive that naga rejects, so subgroups need a profile.
// FAIL: cross % --to wgsl
// RUN: cross % --to wgsl --profile webgpu
// RUN: cross % --to wgsl --profile naga --verify --device interp
// USAGE: cross % --to wgsl --profile dxc
@group(0) @binding(0) var<storage, read_write> sums: array<u32>;

@compute @workgroup_size(8)
fn main(@builtin(local_invocation_index) i: u32) {
    sums[i] = subgroupAdd(i);
}
