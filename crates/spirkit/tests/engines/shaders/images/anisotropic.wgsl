// Each lane's footprint is twice as long as the last one's, so each takes its own number of probes, up to eight.
// IN: squares [[0, 1, 4, 9, 16, 25, 36, 49], [0, 1, 4, 9, 16, 25, 36, 49]]
// IN: probing {"filter": "linear", "anisotropy": 8}
// IN: nearest {"anisotropy": 8}
// OUT: found 12.5 12.5 16 12.5  12.5 12.5 16 12.5  13.5 13.5 16 12.5  17.5 17.5 16 12.5  21 21 16 12.5
@group(0) @binding(0) var squares: texture_2d<f32>;
@group(0) @binding(1) var probing: sampler;
@group(0) @binding(2) var nearest: sampler;
@group(0) @binding(3) var<storage, read_write> found: array<vec4f>;

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let long = vec2(f32(1u << i) / 8, 0);
    let short = vec2(0, 0.5);
    found[i] = vec4(
        textureSampleGrad(squares, probing, vec2(0.5), long, short).x,
        textureSampleGrad(squares, probing, vec2(0.5), short, -long).x,
        textureSampleGrad(squares, nearest, vec2(0.5), long, short).x,
        textureSampleGrad(squares, probing, vec2(0.5), vec2f(), vec2f()).x,
    );
}
