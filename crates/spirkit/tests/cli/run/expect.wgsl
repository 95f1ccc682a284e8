// RUN: run % -q --in x=1,2,3 --expect y=0.33333,0.66667,1 --expect 'stats={count:3}' --expect 'y[2]=1'
// RUN: run % -q --in x=0,0 --in y=5,5 --expect y=zeros --expect 'picture=[[0,0]]' --in picture=zeros:2x1
// RUN: run % -q --in x=3,6 --groups 5 --expect y=1,2
// FAIL: run % -q --in x=1,2,3 --in y=zeros:3 --expect y=0.33333,0.66667,1 --tolerance 1e-7
// FAIL: run % -q --in x=1,2,3 --in y=zeros:3 --expect y=0.33333,0.66667 --expect stats.count=4
// FAIL: run % -q --in x=3,6 --in y=zeros:2 --in picture=zeros:2x1 --expect 'picture=[[3,7]]'
// USAGE: run % --expect z=1
// USAGE: run % --expect stats.count=0.5
// USAGE: run % --tolerance 0.1

struct Stats { count: u32, unset: u32 }

@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@group(0) @binding(2) var<storage, read_write> stats: Stats;
@group(0) @binding(3) var picture: texture_storage_2d<r32float, write>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    y[id.x] = x[id.x] / 3;
    stats.count = arrayLength(&x);
    textureStore(picture, id.xy, vec4(x[id.x]));
}
