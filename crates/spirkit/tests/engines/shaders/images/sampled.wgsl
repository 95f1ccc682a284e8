// Filters, address modes, offsets, gathering, comparison, cubes, layers, and queries of levels and samples.
// IN: plane [[0, 8], [16, 32]]
// IN: depths [[0.25, 0.5], [0.75, 1]]
// IN: cube [[[1]], [[2]], [[3]], [[4]], [[5]], [[6]]]
// IN: stack [[[1, 2]], [[3, 4]], [[5, 6]]]
// IN: blended {"filter": "linear", "address": "clamp_to_edge"}
// IN: repeating {"filter": "nearest", "address": "repeat"}
// IN: comparing {"filter": "linear", "compare": "less"}
// OUT: sampled 8 0 8 1  14 8 0 3  20 8 0 5
// OUT: gathered 16 32 8 0  16 32 8 0  16 32 8 0
// OUT: others 1 2 2 4  0.75 4 2 4  0.25 6 2 4
@group(0) @binding(0) var plane: texture_2d<f32>;
@group(0) @binding(1) var depths: texture_depth_2d;
@group(0) @binding(2) var cube: texture_cube<f32>;
@group(0) @binding(3) var stack: texture_2d_array<f32>;
@group(0) @binding(4) var pyramid: texture_2d<f32>;
@group(0) @binding(5) var several: texture_multisampled_2d<f32>;
@group(0) @binding(6) var blended: sampler;
@group(0) @binding(7) var repeating: sampler;
@group(0) @binding(8) var comparing: sampler_comparison;
@group(0) @binding(9) var<storage, read_write> sampled: array<vec4f>;
@group(0) @binding(10) var<storage, read_write> gathered: array<vec4f>;
@group(0) @binding(11) var<storage, read_write> others: array<vec4f>;

@compute @workgroup_size(3)
fn main(@builtin(local_invocation_index) i: u32) {
    let across = vec2(0.25 + 0.25 * f32(i), 0.5);
    let beyond = vec2(across.x + 3.05, 0.25);
    var direction = vec3f();
    direction[i] = 1;
    sampled[i] = vec4(
        textureSampleLevel(plane, blended, across, 0).x,
        textureSampleLevel(plane, repeating, beyond, 0).x,
        textureSampleLevel(plane, repeating, beyond, 0, vec2(1, 0)).x,
        textureSampleLevel(cube, repeating, direction, 0).x,
    );
    gathered[i] = textureGather(0, plane, blended, vec2(0.5));
    others[i] = vec4(
        textureSampleCompareLevel(depths, comparing, vec2(0.5), f32(i) * 0.4),
        textureLoad(stack, vec2(1, 0), i, 0).x,
        f32(textureNumLevels(pyramid)),
        f32(textureNumSamples(several)),
    );
}
