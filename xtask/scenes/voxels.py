"""A hill of 4,096 boxes drawn from back to front, so that most of what is shaded is hidden; nearest texels and fog."""

import numpy as np
import wgpu
from kit import DEPTH, VERTEX, Gpu, Record, attributes, cube, palette, render_pass, vectors

SIDE = 64
SOURCE = """
@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var bricks: texture_2d<f32>;
@group(0) @binding(2) var nearest: sampler;
struct Point { @builtin(position) clip: vec4f, @location(0) uv: vec2f, @location(1) colour: vec3f }

@vertex fn place(v: Vertex, @location(3) centre: vec3f, @location(4) colour: vec3f) -> Point {
    let light = 0.65 + 0.35 * dot(v.normal, vec3f(0.36, 0.8, 0.48));
    return Point(camera.matrix * vec4f(centre + v.position * vec3f(0.5, 1.0, 0.5), 1.0), v.uv, colour * light);
}

@fragment fn shade(in: Point) -> @location(0) vec4f {
    let colour = in.colour * textureSample(bricks, nearest, in.uv).rgb;
    return vec4f(mix(vec3f(0.6, 0.7, 0.9), colour, exp2(-0.015 / in.clip.w)), 1.0);
}
"""


def build(gpu: Gpu) -> Record:
    screen, depth = gpu.screen(), gpu.attachment("depth16unorm")
    buffers = [VERTEX, attributes("float32x3", "float32x3", first=3, step="instance")]
    tests = DEPTH | {"format": "depth16unorm"}
    pipeline = gpu.pipeline(SOURCE, "place", "shade", buffers=buffers, depth=tests, cull_mode="back")
    z, x = np.indices((SIDE, SIDE)) - SIDE / 2
    y = np.rint(2.5 * np.sin(x / 5) * np.cos(z / 7)) + 0.1 * ((x + 2 * z) % 4)
    boxes = gpu.buffer(np.dstack([vectors(x, y, z), palette(0.3 + y / 20)]))
    bricks = gpu.texture(vectors(*np.random.default_rng(8).uniform(0.85, 1, (3, 16, 16)), 1), mips=False)
    group, mesh = gpu.bind(pipeline, gpu.orbit(36, 17), bricks, gpu.device.create_sampler()), gpu.mesh(cube())

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, screen, depth=depth, clear=(0.6, 0.7, 0.9, 1)) as p:
            p.set_pipeline(pipeline)
            p.set_bind_group(0, group)
            p.set_vertex_buffer(1, boxes)
            mesh.draw(p, SIDE * SIDE)

    return record
