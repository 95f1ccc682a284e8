// --to msl --verify --in d=2147483647,7 gives [verified]
// --to msl gives + 1u
@group(0) @binding(0) var<storage, read_write> d: array<i32, 2>;
@compute @workgroup_size(1) fn main() { let x = d[0]; d[1] = select(0, 1, x + 1 < x); }
