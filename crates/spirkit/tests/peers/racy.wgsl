// Counts with a plain read and write, so the total is how many batches of lanes a device runs one after another.

@group(0) @binding(0) var<storage, read_write> total: u32;

@compute @workgroup_size(256)
fn main() {
    total += 1;
}
