// What newcomers type first. The bins start at zero, since the shader only adds to them:
// RUN: run % --in values=1,1,3,0 --in 'limits={low:0,high:2}'
// RUN: run % --in values=[[1,1],[3,0]] --in limits=[0,2] --in bins=zeros:4
// The workgroups cover the values, unless their number is given:
// RUN: run % --in values=iota:10 --in limits=[0,2] --in bins=zeros:4
// RUN: run % --in values=iota:10 --in limits=[0,2] --in bins=zeros:4 --groups 1 -q
// USAGE: run % --in values=0
// USAGE: run % --in values=ones:4
// USAGE: run % --entry mian
// USAGE: run % --spec size=4
// USAGE: run % --threads 0
// A member that only some elements lack:
// USAGE: run % -q --in 'spare=[{low:1,high:2},{low:3}]'

struct Limits { low: u32, high: u32 }

@group(0) @binding(0) var<uniform> limits: Limits;
@group(0) @binding(1) var<storage, read_write> values: array<u32>;
@group(0) @binding(2) var<storage, read_write> bins: array<atomic<u32>>;
@group(0) @binding(3) var<storage> spare: array<Limits>;

@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    values[id.x] = clamp(values[id.x], limits.low, limits.high);
    atomicAdd(&bins[values[id.x]], 1);
}
