@group(0) @binding(0) var<storage, read_write> data: array<u32>;

@compute @workgroup_size(4)
fn fill(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    data[id.x] = 100 * groups.x + id.x;
}

@compute @workgroup_size(4)
fn double(@builtin(global_invocation_id) id: vec3u) {
    var twice = data[id.x];
    twice *= 2;
    data[id.x] = twice;
}
