// RUN: run % --in 'parts=[[1,2],[30],[400,500,600]]'
// RUN: run % --in parts=iota:3 --in 'parts[2].values=[1000]' --out 'parts[1]=%tmp/part.json'
// USAGE: run % --in 'parts=[[1],[2]]'
// USAGE: run % --in 'parts[3]=[1]'
// USAGE: run % --out parts=%tmp/parts.json

enable wgpu_binding_array;

struct Part { values: array<u32> }

@group(0) @binding(0) var<storage, read> parts: binding_array<Part, 3>;
@group(0) @binding(1) var<storage, read_write> sum: u32;

@compute @workgroup_size(1)
fn main() {
    sum = 0;
    for (var part = 0; part < 3; part++) {
        for (var i = 0u; i < arrayLength(&parts[part].values); i++) {
            sum += parts[part].values[i];
        }
    }
}
