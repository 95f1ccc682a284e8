// Each operation is checked against a plain loop over the lanes, in divergent flow and with the last subgroup
// part full. `faults` has a bit for each check, and `checked` counts the lanes that made them.
// GROUPS: 2 1 1
// SUBGROUPS: 4 8 16 32 64
// IN: faults 0
// IN: checked 0
// OUT: faults 0
// OUT: checked 102
@group(0) @binding(0) var<storage, read_write> faults: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> checked: atomic<u32>;

fn takes_part(i: u32) -> bool {
    return i < 76 && i % 3 != 1;
}

fn value(i: u32) -> u32 {
    return (i * 37 + 11) % 64;
}

fn expect(check: u32, holds: bool) {
    atomicOr(&faults, u32(!holds) << check);
}

@compute @workgroup_size(76)
fn main(
    @builtin(local_invocation_index) i: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) size: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
) {
    let v = value(i);
    let base = i - lane;
    expect(0, base == subgroup * size && subgroups == (76 + size - 1) / size);
    expect(1, subgroupShuffleXor(v, 3u) == value(i ^ 3) && subgroupShuffle(v, lane & 2) == value(base + (lane & 2)));
    let up = subgroupShuffleUp(v, 1u);
    let down = subgroupShuffleDown(v, 2u);
    expect(2, (lane < 1 || up == value(i - 1)) && (lane + 2 >= size || i + 2 >= 76 || down == value(i + 2)));
    expect(3, subgroupBroadcast(v, 2u) == value(base + 2) && quadBroadcast(v, 1u) == value((i & ~3u) + 1));
    expect(4, quadSwapX(v) == value(i ^ 1) && quadSwapY(v) == value(i ^ 2) && quadSwapDiagonal(v) == value(i ^ 3));
    if !takes_part(i) {
        return;
    }
    var sum = 0u;
    var before = 0u;
    var least = 64u;
    var mixed = 0u;
    var first = 0u;
    var odd = vec4u();
    for (var other = size; other > 0; other--) {
        let j = base + other - 1;
        if takes_part(j) {
            sum += value(j);
            before += select(0u, value(j), j < i);
            least = min(least, value(j));
            mixed ^= value(j);
            first = value(j);
            odd[(other - 1) / 32] |= (value(j) & 1) << ((other - 1) % 32);
        }
    }
    expect(5, subgroupAdd(v) == sum);
    expect(6, subgroupExclusiveAdd(v) == before);
    expect(7, subgroupInclusiveAdd(f32(v)) == f32(before + v));
    expect(8, subgroupMin(v) == least);
    expect(9, subgroupMax(-i32(v)) == -i32(least));
    expect(10, subgroupXor(v) == mixed);
    expect(11, subgroupBroadcastFirst(v) == first);
    expect(12, all(subgroupBallot((v & 1) == 1) == odd));
    expect(13, subgroupAny(v == least));
    expect(14, subgroupAll(v > least) == false);
    atomicAdd(&checked, 1u);
}
