// An alias of an array is that array, and the exponent of a half is an `i32`.
// RUN: val % --target-env vulkan1.3
// RUN: run % --device interp --in r=0,0,48
enable f16;
alias Pair = array<i32, 2>;
struct Holder { pair: array<i32, 2> }
@group(0) @binding(0) var<storage, read_write> r: vec3i;
fn second(pair: ptr<function, Pair>) -> i32 { return pair[1]; }
@compute @workgroup_size(1) fn main() {
    var holder: Holder;
    holder.pair = Pair(1, r.z);
    var plain: Pair = holder.pair;
    let parts = frexp(vec2(f16(r.z), 1));
    r = vec3(second(&plain), i32(parts.exp.x), i32(frexp(f16(r.z)).exp));
}
