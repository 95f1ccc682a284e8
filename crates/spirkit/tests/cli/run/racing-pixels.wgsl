// The interpreter takes pixels that write to memory in one order, so even a race has one result: a step for each block of 4x4.
// RUN: run % --device interp --threads 4 --size 256x256 --in steps=0
@group(0) @binding(0) var<storage, read_write> steps: u32;
@fragment fn main() { steps += 1; }
