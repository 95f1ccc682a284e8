// RUN: run % --groups 2 --in x=iota:4 --watch 22:twice,tile --watch '25:k,sum,sum@0'
// RUN: run % --groups 2 --in x=iota:4 --watch 25:sum --only 3 --json
// RUN: run % --groups 2 --in x=iota:4 --watch 27:sum --out sum=%tmp/sum.npy --out tile=%tmp/tile.csv --quiet
// RUN: run % --groups 2 --in x=iota:4 --expect x=@%tmp/sum.npy --quiet
// RUN: run % --groups 1 --in x=iota:2 --watch 29:sum
// RUN: check % --groups 2 --in x=iota:4 --trace 3 --quiet
// USAGE: run % --groups 1 --in x=iota:2 --watch 22:sum
// USAGE: run % --groups 1 --in x=iota:2 --watch 15:x
// USAGE: run % --groups 1 --in x=iota:2 --watch other.wgsl:22:x
// USAGE: run % --groups 1 --in x=iota:2 --watch 22:x[
// USAGE: run % --groups 1 --in x=iota:2 --watch 22:x --only 2
// USAGE: run % --groups 1 --in x=iota:2 --out tile=%tmp/tile.png
// RUN: run % --groups 2 --in x=@%tmp/tile.csv --expect x=1,3,9,11 --quiet
@group(0) @binding(0) var<storage, read_write> x: array<u32>;
var<workgroup> tile: array<u32, 2>;
@compute @workgroup_size(2)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
    tile[i] = x[id.x];
    workgroupBarrier();

    // A variable that the line declares is read after it.
    let twice = 2 * tile[i];
    var sum = twice;
    for (var k = 0u; k < 2; k++) {
        sum += tile[k];
    }
    x[id.x] = sum;
    if sum > 100 {
        x[id.x] = 100;
    }
}
