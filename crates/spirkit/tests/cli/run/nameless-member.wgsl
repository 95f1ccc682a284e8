// The only member of a block goes by its own name too.
// RUN: run % --in n=7
// RUN: run % --in n._m0=7
// RUN: run % --in 'n={"_m0":7}'

@group(0) @binding(0) var<storage, read_write> n: u32;

@compute @workgroup_size(1)
fn main() {
    n += 1;
}
