struct P { pos: vec2f, mass: f32 }
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@group(0) @binding(1) var<storage, read_write> ps: array<P>;
var<workgroup> tile: array<f32, 4>;
const K = 2.0f;
override N: u32 = 2u;
fn twice(x: f32, q: ptr<function, i32>) -> f32 {
    *q = 3;
    let z = x * K;
    return z;
}
fn heavy(p: ptr<storage, P, read_write>) { (*p).mass += 1.0; }
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_id) lid: vec3u, @builtin(global_invocation_id) gid: vec3u) {
    let i = lid.x;
    let same = i;
    let five = 5u;
    var q: i32;
    var sum = 0.0;
    let p = &ps[gid.x];
    tile[i] = twice(
        data[gid.x] + 1.0,
        &q);
    workgroupBarrier();
    for (var i = 0u; i < N; i++) {
        let t = tile[i];
        if (t > 2.0) {
            continue;
        }
        sum += t;
    }
    heavy(p);
    for (var k = 0u; k < 2u; k++) { sum += 1.0; }
    data[gid.x] = sum + f32(i / five);
}
