// Sums 64 numbers with a tree in workgroup memory, and lacks a barrier. A GPU whose subgroups are 64 wide gets the right
// answer; others sometimes do.
//
//     spirkit check examples/race.wgsl --in values=iota:64    # exits 1

@group(0) @binding(0) var<storage, read> values: array<f32>;
@group(0) @binding(1) var<storage, read_write> total: f32;

var<workgroup> partial: array<f32, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) {
    partial[i] = values[i];
    workgroupBarrier();
    for (var stride = 32u; stride > 0; stride /= 2) {
        if i < stride {
            partial[i] += partial[i + stride];
        }
        // The fix: workgroupBarrier();
    }
    if i == 0 {
        total = partial[0];
    }
}
