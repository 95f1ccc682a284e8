// --to msl --verify lacks mem_none
var<workgroup> tile: array<u32, 4>;
@group(0) @binding(0) var<storage, read_write> r: array<u32, 4>;
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) { tile[i] = i; subgroupBarrier(); r[i] = tile[i ^ 1u]; }
