// RUN: run % --device interp --groups 2,2 --in at=zeros:16 --in group=zeros:16
@group(0) @binding(0) var<storage, read_write> at: array<u32>;
@group(0) @binding(1) var<storage, read_write> group: array<u32>;
@compute @workgroup_size(2, 2)
fn main(@builtin(global_invocation_index) i: u32, @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_index) g: u32) {
    at[i] = 10 * id.y + id.x;
    group[i] = g;
}
