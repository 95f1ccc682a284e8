// A resource of each kind, for values to be given to.

enable f16;
enable wgpu_binding_array;

struct Params { scale: f32, tint: vec3f, turn: mat2x3f, half: vec2h, steps: array<vec4i, 2> }
struct Item { at: vec2f, id: i32 }
struct Part { values: array<u32> }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> items: array<Item>;
@group(0) @binding(2) var<storage, read_write> numbers: array<f32>;
@group(0) @binding(3) var<storage> parts: binding_array<Part, 3>;
@group(1) @binding(0) var picture: texture_2d<f32>;
@group(1) @binding(1) var lookup: sampler;
@group(1) @binding(2) var volume: texture_storage_3d<rgba8uint, write>;

@compute @workgroup_size(1)
fn main() {
    items[0].id = i32(parts[1].values[0]);
    numbers[0] = params.scale * textureSampleLevel(picture, lookup, vec2f(), 0).x;
    textureStore(volume, vec3u(), vec4u());
}
