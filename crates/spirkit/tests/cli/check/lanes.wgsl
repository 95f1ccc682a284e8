// A sum that takes a subgroup to have 32 lanes, unless `fixed`.
// RUN: check % --subgroup-size 32
// FAIL: check % --subgroup-size 32 --portability -q
// RUN: check % --subgroup-size 32 --portability --spec fixed=true

override fixed = false;
@group(0) @binding(0) var<storage, read_write> total: u32;
var<workgroup> sum: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_size) size: u32) {
    let part = subgroupAdd(i);
    if i % select(32, size, fixed) == 0 {
        atomicAdd(&sum, part);
    }
    workgroupBarrier();
    if i == 0 {
        total = atomicLoad(&sum);
    }
}
