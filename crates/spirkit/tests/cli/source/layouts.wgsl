// A type that a buffer and a workgroup variable share has offsets and strides only in the buffer.
// RUN: val % --target-env vulkan1.0
// RUN: val % --target-env vulkan1.1
// RUN: val % --target-env vulkan1.3
// RUN: run % --device interp --in 'bodies=[{"mass":1,"path":[2,3]},{"mass":4,"path":[5,6]}]'
// RUN: run % --device interp --in 'bodies=[{"mass":1,"path":[2,3]},{"mass":4,"path":[5,6]}]' --target-env vulkan1.3
struct Body { mass: f32, path: array<u32, 2> }
@group(0) @binding(0) var<storage, read_write> bodies: array<Body, 2>;
var<workgroup> tile: array<Body, 4>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
    var all = bodies;
    tile[i] = all[i];
    workgroupBarrier();
    storageBarrier();
    bodies[i] = tile[1 - i];
}
