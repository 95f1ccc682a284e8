// Atomics do not race, but without the barrier the total may be read before it is complete.
// RUN: check %
// FAIL: check % --portability -q
// RUN: check % --portability --spec fixed=true

override fixed = false;
@group(0) @binding(0) var<storage, read_write> total: u32;
var<workgroup> sum: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    atomicAdd(&sum, 1);
    if fixed {
        workgroupBarrier();
    }
    if i == 0 {
        total = atomicLoad(&sum);
    }
}
