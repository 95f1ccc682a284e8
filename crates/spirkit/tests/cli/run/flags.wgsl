// RUN: run % --entry count --spec step=10 --groups 3,2 --in total=0 --threads 2 --compare interp
// RUN: run % --entry lanes --subgroup-size 32 --in total=0 -o %tmp/results.txt
// RUN: run % --entry lanes --subgroup-size 32 --in total=0 --compare interp --json
//
// A run that fails leaves the output of the one before.
// RUN: run % --entry count --in total=40 --out total=%tmp/total.json
// FAIL: run % --entry spin --in total=0 --timeout 0.05 --out total=%tmp/total.json
// RUN: run % --entry count --in total=@%tmp/total.json
// FAIL: run %
// RUN: run % --entry shade --size 1x1
// USAGE: run % --entry count --spec stride=1
// USAGE: check % --entry count --device vulkan

override step = 1u;

@group(0) @binding(0) var<storage, read_write> total: atomic<u32>;

@compute @workgroup_size(2)
fn count() {
    atomicAdd(&total, step);
}

@compute @workgroup_size(64)
fn lanes(@builtin(subgroup_size) size: u32) {
    atomicMax(&total, size);
}

@compute @workgroup_size(1)
fn spin() {
    while atomicLoad(&total) == 0 {}
}

@fragment
fn shade() {}
