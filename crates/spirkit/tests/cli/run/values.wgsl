// RUN: run % --in 'params={"scale":2,"tint":[1,0.5,0],"turn":[[0,1],[-1,0]]}' --in 'items=[{"at":[1,2],"id":7},{"at":[3,4],"id":-8}]'
// RUN: run % --in 0.0.scale=16 --in tint=iota --in params.turn=[1,0,0,1] --in items=zeros:2 --in items[1].at=[0,-Infinity] --json
// RUN: run % --in 'items=[[[1,2],7]]' --seed 1
// RUN: run % --in 'items=[[[1,2],7]]' --seed 2
// USAGE: run % --in parms=1
// USAGE: run % --in params.size=1
// USAGE: run % --in params.tint=[1,2]
// USAGE: run % --in params.tint[3]=1
// USAGE: run % --in params=3
// USAGE: run % --in 'items=[{"at":[1,2],"id":2.5}]'
// USAGE: run % --in 'items=[{"id":3000000000}]'
// USAGE: run % --in 'items=[{"di":3}]'
// USAGE: run % --in items=[1,2
// USAGE: run % --in items=iota:many
// USAGE: run % --in items=items.npy
// USAGE: run % --in items=zeros:9999999999999
// USAGE: run % --in items=@missing.bin

struct Params { scale: f32, tint: vec3f, turn: mat2x2f }
struct Item { at: vec2f, id: i32 }

@group(0) @binding(0) var<storage> params: Params;
@group(0) @binding(1) var<storage, read_write> items: array<Item>;
@group(1) @binding(0) var<storage, read_write> colour: vec3f;

@compute @workgroup_size(1)
fn main() {
    for (var i = 0u; i < arrayLength(&items); i++) {
        items[i].at = params.turn * items[i].at;
        items[i].id += 1;
    }
    colour = params.tint * params.scale;
}
