// Without the barrier, the store can wipe out another invocation's vote.
// CHECK: --in next=0 --in tally=zeros:64 => error[atomic-reset]
// CHECK: --in next=0 --in tally=zeros:64 -D cured=true =>
override cured = false;
@group(0) @binding(0) var<storage, read_write> tally: array<vec2u>;
@group(0) @binding(1) var<storage, read_write> next: atomic<u32>;
var<workgroup> votes: array<atomic<u32>, 64>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) me: u32) {
    atomicStore(&votes[me], 0u);
    if cured { workgroupBarrier(); }
    atomicAdd(&votes[63u - me], 1u);
    workgroupBarrier();
    let count = atomicLoad(&votes[me]);
    tally[me] = vec2(count, atomicAdd(&next, count));
}
