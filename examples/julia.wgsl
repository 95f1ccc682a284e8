// Draws a Julia set.
//
//     spirkit run examples/julia.wgsl --groups 40,30 --in 'c=[-0.79,0.15]' --out picture=julia.png --quiet

@group(0) @binding(0) var<uniform> c: vec2f;
@group(0) @binding(1) var picture: texture_storage_2d<rgba8unorm, write>;

const STEPS = 200;

// How many steps the orbit of z takes to escape, with a fraction that hides the bands.
fn escape_time(start: vec2f) -> f32 {
    var z = start;
    for (var step = 0; step < STEPS; step++) {
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
        if dot(z, z) > 256 {
            return f32(step) + 4 - log2(log2(dot(z, z)));
        }
    }
    return STEPS;
}

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = vec2f(textureDimensions(picture));
    let start = (vec2f(id.xy) + 0.5 - size / 2) * 3.2 / size.x;
    let depth = sqrt(saturate(escape_time(start) / STEPS));
    let colour = 0.5 - 0.5 * cos(depth * vec3(4.4, 5.4, 6.3));
    textureStore(picture, id.xy, vec4(colour, 1));
}
