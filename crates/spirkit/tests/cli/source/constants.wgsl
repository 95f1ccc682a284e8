// Each constant is compared with the same call at run time, and `wrong` counts those that differ.
// RUN: run % --device interp --in r=zeros:4 --in one=1 --in wrong=0
enable f16;
@group(0) @binding(0) var<storage, read_write> r: array<f32>;
@group(0) @binding(1) var<uniform> one: f32;
@group(0) @binding(2) var<storage, read_write> wrong: u32;
const THREE_HALVES = bitcast<f32>(0x3fc00000u);
const MIDDLE = mix(LOW, 4.0,
    0.5);
const LOW = ldexp(0.5, 2);
const COUNT = bitcast<u32>(bitcast<i32>(3));
const M = mat3x3(2.0, 0, 1, 1, 3, 2, 1, 1, 4);
const V = vec4f(-1.5, -0.3, 0.25, 300);
fn expect(holds: bool) { wrong += u32(!holds); }
@compute @workgroup_size(1) fn main() {
    var three: array<f32, COUNT>;
    const LOW = 10.0;
    const LOCAL = mix(vec2(LOW), vec2f(20, 30), 0.5);
    r[0] = THREE_HALVES; r[1] = MIDDLE; r[2] = LOCAL.y; r[3] = 2 * smoothstep(0.0, 4.0, 1.0) + three[2];
    let v = V * one;
    let m = mat3x3f(M) * one;
    let word = 0x80ff407fu * u32(one);
    // Abstract floats have more digits than an f32.
    { const c = modf(16777217.5); expect(c.fract == 0.5 * one); }
    { const c = mix(vec2(16777217.0, 0), vec2(16777221.0, 0), 0.25) - 16777216; expect(c.x == 2 * one); }
    { const c = determinant(M); expect(c == determinant(m)); }
    { const c = transpose(mat2x3(M[0], M[1])); expect(all(c[2] == transpose(m)[2].xy)); }
    { const c = quantizeToF16(V); expect(all(c == quantizeToF16(v))); }
    { const c = frexp(V); expect(all(c.fract == frexp(v).fract) && all(c.exp == frexp(v).exp)); }
    { const c = modf(V.x); expect(c.fract == modf(v.x).fract && c.whole == modf(v.x).whole); }
    { const c = pack4x8snorm(V); expect(c == pack4x8snorm(v)); }
    { const c = pack4x8unorm(V); expect(c == pack4x8unorm(v)); }
    { const c = pack2x16snorm(V.yz); expect(c == pack2x16snorm(v.yz)); }
    { const c = pack2x16float(V.yw); expect(c == pack2x16float(v.yw)); }
    { const c = pack4xI8(vec4i(V)); expect(c == pack4xI8(vec4i(v))); }
    { const c = pack4xI8Clamp(vec4i(V)); expect(c == pack4xI8Clamp(vec4i(v))); }
    { const c = unpack4xI8(0x80ff407f); expect(all(c == unpack4xI8(word))); }
    { const c = unpack4xU8(0x80ff407f); expect(all(c == unpack4xU8(word))); }
    { const c = unpack4x8snorm(0x80ff407f); expect(distance(c, unpack4x8snorm(word)) < 1e-6); }
    { const c = unpack2x16unorm(0x80ff407f); expect(distance(c, unpack2x16unorm(word)) < 1e-6); }
    { const c = unpack2x16float(0x80ff407f); expect(all(c == unpack2x16float(word))); }
    { const c = bitcast<vec2<f16>>(0x3c00c000u); expect(all(c == vec2h(-2, 1))); }
    { const c = bitcast<vec4i>(V); expect(all(c == bitcast<vec4i>(v))); }
}
