// Passes run in order, on one memory.
// RUN: run % --pass square --pass sum:1 --in data=1,2,3,4,5 --expect total=55 --compare interp
// RUN: check % --pass square:3 --pass square:3 --pass sum --in data=1,2,1,1,1,1 --in total=0 --json
// FAIL: check % --pass square --pass sum:2 --in data=1,2 --in total=0 -q --deny same-value-race
// USAGE: run % --pass square --pass mean
// USAGE: run % --pass square --entry sum

@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<storage, read_write> total: u32;

@compute @workgroup_size(2)
fn square(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&data) {
        data[id.x] *= data[id.x];
    }
}

@compute @workgroup_size(1)
fn sum() {
    var sum = 0u;
    for (var i = 0u; i < arrayLength(&data); i++) {
        sum += data[i];
    }
    total = sum;
}
