// A workgroup with a lower id need not have started.
// CHECK: --groups 64 --in done=zeros:64 --portability => error[forward-progress]
@group(0) @binding(0) var<storage, read_write> done: array<atomic<u32>>;
@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) w: vec3u) {
    if w.x > 0u { while atomicLoad(&done[w.x - 1u]) == 0u {} }
    atomicStore(&done[w.x], 1u);
}
