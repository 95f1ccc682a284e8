@group(0) @binding(0) var<storage, read_write> data: array<u32>;
const LAST = 2;
const PRIME = 0x9e3779b9;
const HALF = 0.5;

@compute @workgroup_size(4)
fn discarded(@builtin(local_invocation_index) i: u32) {
    let next = data[i + 4];
    data[i] = select(7, next, i < 3);
}

@compute @workgroup_size(4)
fn used(@builtin(local_invocation_index) i: u32) {
    let next = data[i + 4];
    data[i] = next;
}

@compute @workgroup_size(1)
fn later(@builtin(workgroup_id) group: vec3u) {
    let far = data[100];
    data[group.x] = select(7, far, group.x == LAST);
}

@compute @workgroup_size(1)
fn constants() {
    const three = 3;
    const mask = 0xffffffff;
    const huge = 1 << 40;
    const pair: vec2f = vec2(HALF, three);
    data[0] = (three * data[0] + PRIME + u32(pair.y)) & mask;
}
