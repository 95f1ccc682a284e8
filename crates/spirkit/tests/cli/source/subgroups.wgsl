// The directive, `subgroupElect`, signed lanes, and subgroup ids in a workgroup of two dimensions.
// RUN: run % --device interp --in first=zeros:8 --in mirrored=zeros:8 --in leaders=0
// RUN: val % --target-env vulkan1.1
// RUN: cross % --to wgsl --profile webgpu --verify --device interp -o %tmp/a.wgsl
// FAIL: val % --target-env vulkan1.0
enable subgroups;
requires subgroup_id, readonly_and_readwrite_storage_textures;
diagnostic(off, subgroup_uniformity);
@group(0) @binding(0) var<storage, read_write> first: array<u32>;
@group(0) @binding(1) var<storage, read_write> mirrored: array<u32>;
@group(0) @binding(2) var<storage, read_write> leaders: atomic<u32>;
const THIRD: i32 = 2;
@compute @workgroup_size(4, 2)
fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_invocation_id) lane: u32) {
    first[i] = subgroupBroadcast(i + 5, 0) + 10 * quadBroadcast(i, THIRD);
    mirrored[i] = subgroupShuffle(i, 7 - i32(lane));
    if subgroupElect() { atomicAdd(&leaders, 1u); }
}
