// 105 invocations meet in each counter, in a buffer and in workgroup memory.
// GROUPS: 5 1 1
// IN: words [0, 1000, 0, 4294967295, 0, 0, 6000, 0]
// IN: least 0
// IN: wide 4294967295
// IN: total 0.5
// OUT: words 5460 3 107 4294967040 127 104 540 105
// OUT: least -104
// OUT: wide 446676598784
// OUT: total 26.75
// OUT: tallies 210 651 1092 1533 1974
@group(0) @binding(0) var<storage, read_write> words: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read_write> least: atomic<i32>;
@group(0) @binding(2) var<storage, read_write> wide: atomic<u64>;
@group(0) @binding(3) var<storage, read_write> total: atomic<f32>;
@group(0) @binding(4) var<storage, read_write> tallies: array<u32>;
var<workgroup> tally: atomic<u32>;

@compute @workgroup_size(7, 3)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) local: u32) {
    let i = group.x * 21 + local;
    if local == 0 {
        atomicStore(&tally, 0u);
    }
    workgroupBarrier();
    atomicAdd(&words[0], i);
    atomicMin(&words[1], i + 3);
    atomicMax(&words[2], i + 3);
    atomicAnd(&words[3], ~(1u << (i % 8)));
    atomicOr(&words[4], i);
    atomicXor(&words[5], i);
    atomicSub(&words[6], i);
    loop {
        let old = atomicLoad(&words[7]);
        if atomicCompareExchangeWeak(&words[7], old, old + 1).exchanged {
            break;
        }
    }
    atomicMin(&least, -i32(i));
    atomicMax(&wide, u64(i) << 32u);
    atomicAdd(&total, 0.25);
    atomicAdd(&tally, i);
    workgroupBarrier();
    if local == 0 {
        tallies[group.x] = atomicLoad(&tally);
    }
}
