"""Sixty glass balls in no order: both sides of each are summed by weight into two float targets, which a last pass divides."""

import numpy as np
import wgpu
from kit import VERTEX, Gpu, Record, attributes, blend, palette, render_pass, sphere

BALLS = 60
BALLS_SOURCE = """
@group(0) @binding(0) var<uniform> camera: Camera;
struct Point { @builtin(position) clip: vec4f, @location(0) normal: vec3f, @location(1) view: vec3f, @location(2) colour: vec3f }
struct Sums { @location(0) colour: vec4f, @location(1) thickness: f32 }

@vertex fn place(v: Vertex, @location(3) centre: vec3f, @location(4) colour: vec3f) -> Point {
    let at = centre + v.position;
    return Point(camera.matrix * vec4f(at, 1.0), v.normal, camera.eye - at, colour);
}

@fragment fn shade(in: Point, @builtin(front_facing) is_front: bool) -> Sums {
    let rim = 1.0 - abs(dot(normalize(in.normal), normalize(in.view)));
    let alpha = 0.15 + 0.5 * rim * rim;
    return Sums(vec4f(in.colour * select(0.6, 1.0, is_front), 1.0) * alpha * 10.0 * in.clip.w, -log(1.0 - alpha));
}
"""
DIVIDE_SOURCE = """
@group(0) @binding(0) var colours: texture_2d<f32>;
@group(0) @binding(1) var thicknesses: texture_2d<f32>;

@fragment fn divide(in: Screen) -> @location(0) vec4f {
    let pixel = vec2i(in.pixel.xy);
    let sum = textureLoad(colours, pixel, 0);
    return vec4f(mix(sum.rgb / max(sum.a, 1e-4), vec3f(0.1, 0.1 + 0.2 * in.uv.y, 0.3), exp(-textureLoad(thicknesses, pixel, 0).r)), 1.0);
}
"""


def build(gpu: Gpu) -> Record:
    screen, formats = gpu.screen(), ("rgba16float", "r16float")
    sums = [gpu.attachment(format) for format in formats]
    buffers = [VERTEX, attributes("float32x3", "float32x3", first=3, step="instance")]
    add = gpu.pipeline(BALLS_SOURCE, "place", "shade", formats, buffers=buffers, blend=blend("one", "one"))
    divide = gpu.pipeline(DIVIDE_SOURCE, "full_screen", "divide")
    random = np.random.default_rng(12)
    balls = gpu.buffer(np.c_[random.uniform(-1, 1, (BALLS, 3)) * [8, 4, 3], palette(random.random(BALLS))])
    groups, ball = (gpu.bind(add, gpu.orbit(14, 2)), gpu.bind(divide, *sums)), gpu.mesh(sphere(24))

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, *sums, clear=(0, 0, 0, 0)) as p:
            p.set_pipeline(add)
            p.set_bind_group(0, groups[0])
            p.set_vertex_buffer(1, balls)
            ball.draw(p, BALLS)
        with render_pass(encoder, screen) as p:
            p.set_pipeline(divide)
            p.set_bind_group(0, groups[1])
            p.draw(3)

    return record
