// y = a * x + y, one element for each invocation.
//
//     spirkit run examples/saxpy.wgsl --in a=2 --in x=iota:5 --in 'y=[10,20,30,40,50]'

@group(0) @binding(0) var<uniform> a: f32;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&y) {
        y[id.x] = a * x[id.x] + y[id.x];
    }
}
