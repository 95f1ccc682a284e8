// What is generated beside given values is shown, also in a finding that it may have caused.
// RUN: check % -q --in d=zeros:4 --in 'p={count:4,shift:0}'
// FAIL: check % -q --in d=zeros:4 --in 'p={count:4}'
// USAGE: check % --groups 0

struct Params { count: u32, packed_offsets: u32, shift: u32 }

@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<storage, read_write> d: array<u32>;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    if i < p.count {
        d[i + p.packed_offsets + p.shift] = i;
    }
}
