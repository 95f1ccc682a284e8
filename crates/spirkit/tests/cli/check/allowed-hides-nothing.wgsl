// Both workgroups write all four slots, whatever `next` starts at.
// FAIL: check % --unguarded-wgsl --groups 2 --threads 1 --in slots=zeros:4 -q --allow uninitialized
// FAIL: check % --unguarded-wgsl --groups 2 --threads 1 --in slots=zeros:4 -q --warn uninitialized
@group(0) @binding(0) var<storage, read_write> slots: array<u32>;
var<workgroup> next: atomic<u32>;

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    slots[atomicAdd(&next, 1) % 4] = id.x;
}
