// One step of a bitonic sort. The keys are a power of two; test_kernels.py runs all the steps.
//
//   spirkit run examples/bitonic-sort.wgsl --in 'stage={span:2,distance:1}' --in keys=4,3,2,1

struct Stage { span: u32, distance: u32 }

@group(0) @binding(0) var<uniform> stage: Stage;
@group(0) @binding(1) var<storage, read_write> keys: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let partner = id.x ^ stage.distance;
    if partner < id.x || partner >= arrayLength(&keys) {
        return;
    }
    let pair = vec2(keys[id.x], keys[partner]);
    let ascends = (id.x & stage.span) == 0;
    if (pair.x > pair.y) == ascends {
        keys[id.x] = pair.y;
        keys[partner] = pair.x;
    }
}
