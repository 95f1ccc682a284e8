// This barrier's semantics leave out workgroup memory.
// CHECK: => error[data-race]
var<workgroup> tile: array<u32, 64>;
@group(0) @binding(0) var<storage, read_write> r: array<u32, 64>;
@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) i: u32) { tile[i] = i; storageBarrier(); r[i] = tile[63u - i]; }
