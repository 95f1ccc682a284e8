// Pointers to parts of variables of every kind are passed on through calls.
// RUN: check % --in r=zeros:6 --in weights=1,2,3,4
// RUN: val % --target-env vulkan1.1 --uniform-buffer-standard-layout
requires unrestricted_pointer_parameters, uniform_buffer_standard_layout;
struct Tile { rows: array<array<u32, 2>, 2>, hits: atomic<u32> }
@group(0) @binding(0) var<storage, read_write> r: array<u32>;
@group(0) @binding(1) var<uniform> weights: array<u32, 4>;
var<workgroup> tile: Tile;
var<private> pair: array<u32, 2>;
override unit = 1u;
fn put(cell: ptr<function, u32>, value: u32) { *cell = value; }
fn put_second(row: ptr<function, array<u32, 2>>) { put(&row[1], 9); }
fn put_private(cell: ptr<private, u32>) { *cell = 8; }
fn put_shared(row: ptr<workgroup, array<u32, 2>>, at: i32) -> u32 { row[at] = 7; return row[at]; }
fn count(hits: ptr<workgroup, atomic<u32>>) { atomicAdd(hits, unit); }
fn read(weight: ptr<uniform, u32>) -> u32 { return *weight; }
fn put_last(all: ptr<storage, array<u32>, read_write>) { all[arrayLength(all) - 1] = 5; }
@compute @workgroup_size(1)
fn main(@builtin(local_invocation_index) zero: u32) {
    var grid: array<array<u32, 2>, 2>;
    put_second(&grid[zero + 1]);
    put_private(&pair[1]);
    count(&tile.hits);
    count(&tile.hits);
    r[0] = grid[1][1];
    r[1] = pair[1];
    r[2] = put_shared(&tile.rows[i32(zero) + 1], 0) * 10 + tile.rows[1][0];
    r[3] = atomicLoad(&tile.hits);
    r[4] = read(&weights[zero + 2]);
    put_last(&r);
}
