// A result that changes with the schedule is accepted at its line, and a limit by its name.
// FAIL: check % --groups 2 --in next=0 --in order=zeros:1024 -q --portability
// RUN: check % --groups 2 --in next=0 --in order=zeros:1024 -q --portability --allow non-portable@invocations
@group(0) @binding(0) var<storage, read_write> next: atomic<u32>;
@group(0) @binding(1) var<storage, read_write> order: array<u32>;

@compute @workgroup_size(512)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let place = atomicAdd(&next, 1); // spirkit: allow non-portable
    order[place] = id.x;
}
