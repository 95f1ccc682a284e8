"""Ambient occlusion: a pass of depth alone, then eight scattered loads of that depth for each pixel, with derivatives."""

import numpy as np
import wgpu
from kit import DEPTH, VERTEX, Gpu, Record, attributes, cube, render_pass, vectors

SIDE = 24
DEPTH_SOURCE = """
@group(0) @binding(0) var<uniform> camera: Camera;

@vertex fn place(v: Vertex, @location(3) centre: vec3f) -> @builtin(position) vec4f {
    return camera.matrix * vec4f(centre + v.position * vec3f(1.0, 3.0, 1.0), 1.0);
}
"""
SHADE_SOURCE = """
@group(0) @binding(0) var depths: texture_depth_2d;

fn distance_at(pixel: vec2f) -> f32 {
    return 0.5 / (1.0025 - textureLoad(depths, vec2i(clamp(pixel, vec2f(0.0), SCREEN - 1.0)), 0));
}

@fragment fn shade(in: Screen) -> @location(0) vec4f {
    let own = distance_at(in.pixel.xy);
    let slope = vec2f(dpdxFine(own), dpdyFine(own));
    let cell = vec2u(in.pixel.xy) % 4u;
    let turn = 0.39 * f32(cell.x + 4u * cell.y);
    var arm = vec2f(cos(turn), sin(turn));
    var hidden = 0.0;
    for (var i = 1; i <= 8; i++) {
        let nearer = own - distance_at(floor(in.pixel.xy) + round(arm * f32(3 * i)));
        hidden += smoothstep(0.1, 1.0, nearer) * (1.0 - smoothstep(2.0, 6.0, nearer));
        arm = mat2x2f(-0.737, 0.675, -0.675, -0.737) * arm;
    }
    let light = 0.8 + 0.2 * normalize(vec3f(slope, 0.05)).x;
    return vec4f(vec3f(1.0, 0.95, 0.9) * light * (1.0 - hidden / 8.0), 1.0);
}
"""


def build(gpu: Gpu) -> Record:
    screen, depth = gpu.screen(), gpu.attachment("depth32float")
    buffers = [VERTEX, attributes("float32x3", first=3, step="instance")]
    place = gpu.pipeline(DEPTH_SOURCE, "place", None, buffers=buffers, depth=DEPTH, cull_mode="back")
    shade = gpu.pipeline(SHADE_SOURCE, "full_screen", "shade")
    z, x = 2.4 * (np.indices((SIDE, SIDE)) - SIDE / 2)
    towers = gpu.buffer(vectors(x, np.random.default_rng(13).uniform(-4, 0, x.shape), z))
    groups, tower = (gpu.bind(place, gpu.orbit(22, 18)), gpu.bind(shade, depth)), gpu.mesh(cube())

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, depth=depth) as p:
            p.set_pipeline(place)
            p.set_bind_group(0, groups[0])
            p.set_vertex_buffer(1, towers)
            tower.draw(p, SIDE * SIDE)
        with render_pass(encoder, screen) as p:
            p.set_pipeline(shade)
            p.set_bind_group(0, groups[1])
            p.draw(3)

    return record
