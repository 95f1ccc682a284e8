// Finds the edges in a picture with Sobel's filter, reading it through a sampler.
//
//     spirkit run examples/julia.wgsl --groups 8,6 --in 'c=[-0.79,0.15]' --out picture=small.png --quiet
//     spirkit run examples/edges.wgsl --groups 8,6 --in photo=@small.png --out edges=edges.png --quiet

@group(0) @binding(0) var photo: texture_2d<f32>;
@group(0) @binding(1) var lookup: sampler;
@group(0) @binding(2) var edges: texture_storage_2d<r32float, write>;

fn brightness(pixel: vec2f) -> f32 {
    let colour = textureSampleLevel(photo, lookup, (pixel + 0.5) / vec2f(textureDimensions(photo)), 0);
    return dot(colour.rgb, vec3(0.2126, 0.7152, 0.0722));
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var slope = vec2f(0);
    for (var y = -1.0; y <= 1; y += 1) {
        for (var x = -1.0; x <= 1; x += 1) {
            let weight = vec2(x * (2 - abs(y)), y * (2 - abs(x)));
            slope += weight * brightness(vec2f(id.xy) + vec2(x, y));
        }
    }
    textureStore(edges, id.xy, vec4(saturate(length(slope))));
}
