// A bound that is compared with the invocation's id covers the dispatch, whatever it is called.
// RUN: run % --groups 30
// RUN: run % --groups 30 --in source=iota:5
// RUN: run % --groups 2 --in sink=zeros:10 --in unused=iota:12 --out unused=%tmp/unused.csv --full

struct Params { rounds: u32, limit: u32, offset: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> source: array<u32>;
@group(0) @binding(2) var<storage, read_write> sink: array<u32>;
@group(0) @binding(3) var<storage, read_write> seen: Params;
@group(0) @binding(4) var<storage, read_write> unused: array<u32>;

fn is_inside(i: u32) -> bool {
    return i < params.limit;
}

@compute @workgroup_size(5)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if is_inside(id.x) {
        sink[id.x] = 100 * id.x + source[params.offset + id.x] + 16;
    }
    if id.x == 0 {
        seen = params;
    }
}
