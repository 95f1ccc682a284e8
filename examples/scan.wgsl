// A prefix sum in three passes: within blocks, over the blocks' totals, and then those added back.
//
//   spirkit check examples/scan.wgsl --pass blocks:4 --pass totals:1 --pass add:4 --in data=iota:256 --in sums=zeros:64 --expect 'data[255]=32640' -q

const SIZE = 64u;

@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<u32, SIZE>;

var<workgroup> tile: array<u32, SIZE>;

// The sum of this invocation's value and all before it in the workgroup.
fn scan(lane: u32, value: u32) -> u32 {
    var sum = value;
    for (var distance = 1u; distance < SIZE; distance *= 2) {
        tile[lane] = sum;
        workgroupBarrier();
        if lane >= distance {
            sum += tile[lane - distance];
        }
        workgroupBarrier();
    }
    return sum;
}

@compute @workgroup_size(SIZE)
fn blocks(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    data[id.x] = scan(lane, data[id.x]);
    if lane == SIZE - 1 {
        sums[id.x / SIZE] = data[id.x];
    }
}

@compute @workgroup_size(SIZE)
fn totals(@builtin(local_invocation_index) lane: u32) {
    let own = sums[lane];
    sums[lane] = scan(lane, own) - own;
}

@compute @workgroup_size(SIZE)
fn add(@builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) block: vec3u) {
    data[id.x] += sums[block.x];
}
