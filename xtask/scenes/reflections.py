"""Balls that mirror a cube map, each at its own roughness, and the same map as the sky behind them."""

import numpy as np
import wgpu
from kit import DEPTH, VERTEX, Gpu, Record, cube, palette, render_pass, sphere, unit, vectors

BALLS, SIDE = 15, 256
SOURCE = """
@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var world: texture_cube<f32>;
@group(0) @binding(2) var trilinear: sampler;
struct Point {
    @builtin(position) clip: vec4f, @location(0) ray: vec3f, @location(1) normal: vec3f, @location(2) blur: f32,
}

@vertex fn ball(v: Vertex, @builtin(instance_index) i: u32) -> Point {
    let at = v.position + 2.2 * vec3f(f32(i % 5u) - 2.0, f32(i / 5u) - 1.0, 0.0);
    return Point(camera.matrix * vec4f(at, 1.0), at - camera.eye, v.normal, 0.3 * f32(i));
}

@vertex fn dome(v: Vertex) -> Point {
    return Point(camera.matrix * vec4f(camera.eye + 80.0 * v.position, 1.0), v.position, v.normal, 0.0);
}

@fragment fn mirror(in: Point) -> @location(0) vec4f {
    let n = normalize(in.normal);
    let gloss = textureSampleLevel(world, trilinear, reflect(in.ray, n), in.blur);
    return mix(textureSampleLevel(world, trilinear, n, 5.0), gloss, 0.7);
}

@fragment fn sky(in: Point) -> @location(0) vec4f { return textureSample(world, trilinear, in.ray); }
"""


def faces() -> np.ndarray:
    t, s = (np.indices((SIDE, SIDE)) + 0.5) * 2 / SIDE - 1
    axes = [(1, -t, -s), (-1, -t, s), (s, 1, t), (s, -1, -t), (s, -t, 1), (-s, -t, -1)]
    x, y, z = np.moveaxis(unit(np.array([vectors(*face) for face in axes])), -1, 0)
    colour = palette(0.4 * y + 0.1 * np.sin(5 * x)) * (0.8 + 0.2 * np.sin(17 * z) * np.sin(13 * x))[..., None]
    return vectors(*np.moveaxis(colour, -1, 0), 1)


def build(gpu: Gpu) -> Record:
    screen, depth = gpu.screen(), gpu.attachment("depth32float")
    resources = gpu.orbit(10, 1), gpu.texture(faces(), dimension="cube"), gpu.sampler()
    mirror = gpu.pipeline(SOURCE, "ball", "mirror", buffers=[VERTEX], depth=DEPTH, cull_mode="back")
    sky = gpu.pipeline(SOURCE, "dome", "sky", buffers=[VERTEX], depth=DEPTH)
    parts = [
        (mirror, gpu.bind(mirror, *resources), gpu.mesh(sphere(32)), BALLS),
        (sky, gpu.bind(sky, *resources), gpu.mesh(cube()), 1),
    ]

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, screen, depth=depth) as p:
            for pipeline, group, mesh, count in parts:
                p.set_pipeline(pipeline)
                p.set_bind_group(0, group)
                mesh.draw(p, count)

    return record
