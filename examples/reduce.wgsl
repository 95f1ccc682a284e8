// Sums 48 numbers with a tree in workgroup memory. It has no race, and gives 736 for the sum of 0 to 47, which is 1128.
// docs/debugging.md finds out why.
//
//     spirkit run examples/reduce.wgsl --in values=iota:48

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: u32;

const SIZE = 48u;
var<workgroup> partial: array<u32, SIZE>;

@compute @workgroup_size(SIZE)
fn main(@builtin(local_invocation_index) i: u32) {
    partial[i] = values[i];
    for (var stride = SIZE / 2; stride > 0; stride /= 2) {
        workgroupBarrier();
        if i < stride {
            partial[i] += partial[i + stride];
        }
    }
    if i == 0 {
        total = partial[0];
    }
}
