// Assignments to swizzles, a function that ends in an endless loop, and a `let` that no constant could stand for.
// RUN: run % --device interp --in v=0,0,0,0 --in f=1,2,3 --in n=20 --in bits=1
// RUN: val % --target-env vulkan1.1
@group(0) @binding(0) var<storage, read_write> v: vec4i;
@group(0) @binding(1) var<storage, read_write> f: vec3f;
@group(0) @binding(2) var<storage, read_write> n: u32;
@group(0) @binding(3) var<storage, read_write> bits: u32;
fn power_above(least: u32) -> u32 {
    var p = 1u;
    loop {
        if p >= least { return p; }
        p *= 2u;
    }
}
@compute @workgroup_size(1) fn main() {
    v.zx = vec2(1, 2);
    v.wy = v.xz + 10;
    f.rg = f.gr;
    f.zx += 1;
    f.yz *= vec2(10, 100);
    n = power_above(n);
    let count = 33u;
    let zero = 0u;
    bits = (bits << count) / zero;
}
