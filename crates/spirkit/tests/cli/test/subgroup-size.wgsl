@group(0) @binding(0) var<storage, read_write> size: atomic<u32>;

@compute @workgroup_size(64)
fn main(@builtin(subgroup_size) lanes: u32) {
    atomicStore(&size, lanes);
}
