// One buffer on two bindings. Reversing in place is a race; with two buffers it is none.
// RUN: check % --in source=1,2,3,4 --in sink=zeros:4
// FAIL: check % --in source=1,2,3,4 --alias sink=source -q
// RUN: run % --in sink=1,2,3,4 --alias source=sink --compare interp
// USAGE: run % --alias 'sink[1]=source'

@group(0) @binding(0) var<storage, read_write> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> sink: array<u32>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    sink[i] = source[3 - i];
}
