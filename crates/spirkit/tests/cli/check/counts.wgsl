// Workgroup memory that counts on WGSL's zeroing, and a division that counts on its guard.
// RUN: check % --in totals=zeros:2
// FAIL: check % --in totals=zeros:2 --unguarded-wgsl -q

@group(0) @binding(0) var<storage, read_write> totals: array<u32>;
var<workgroup> count: atomic<u32>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    atomicAdd(&count, 1);
    workgroupBarrier();
    if i == 0 {
        totals[0] = atomicLoad(&count);
        totals[1] = 6 / totals[1];
    }
}
