// naga takes uniform matrices of two rows apart, and they still go by their own names.
// RUN: run % --in p={scale:2,turn:[[1,2],[3,4]],last:10} --in p.many=iota:2 --in p.inner.m[2]=5,6 --in alone=[[0,0],[7,8]]
// USAGE: run % --in p.turn_col0=1,2
struct Inner { m: mat3x2f, k: f32 }
struct Params { scale: f32, turn: mat2x2f, many: array<mat2x2f, 2>, inner: Inner, last: u32 }
@group(0) @binding(0) var<uniform> p: Params;
@group(0) @binding(1) var<uniform> alone: mat2x2f;
@group(0) @binding(2) var<storage, read_write> out: array<vec2f, 4>;
@compute @workgroup_size(1) fn main() { out = array(p.turn[1] * p.scale, p.many[1][0], p.inner.m[2], alone[1] * f32(p.last)); }
