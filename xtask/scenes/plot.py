"""A chart: 100,000 translucent points, and 80 curves of 250 short lines each."""

import numpy as np
import wgpu
from kit import Gpu, Record, attributes, blend, palette, render_pass, vectors

POINTS, CURVES, STEPS = 100_000, 80, 250
SOURCE = """
@group(0) @binding(0) var<uniform> time: vec4f;
struct Point { @builtin(position) clip: vec4f, @location(0) colour: vec3f }

@vertex fn place(@location(0) at: vec2f, @location(1) colour: vec3f) -> Point {
    return Point(vec4f(at * (1.0 - 0.02 * time.x), 0.0, 1.0), colour);
}

@fragment fn shade(in: Point) -> @location(0) vec4f { return vec4f(in.colour, 0.5); }
"""


def build(gpu: Gpu) -> Record:
    screen, time = gpu.screen(), gpu.animated(lambda t: [t, 0, 0, 0])
    layout, over = attributes("float32x2", "float32x3"), blend("src-alpha", "one-minus-src-alpha")
    dots, lines = (
        gpu.pipeline(SOURCE, "place", "shade", buffers=[layout], blend=over, topology=topology)
        for topology in ("point-list", "line-strip")
    )
    cloud = np.random.default_rng(6).normal(0, 0.35, (POINTS, 2))
    curve, step = np.indices((CURVES, STEPS))
    x = 1.9 * step / STEPS - 0.95
    y = 0.022 * (curve - CURVES / 2) + 0.06 * np.sin((9 + curve / 2) * x)
    points = gpu.buffer(np.c_[cloud, palette(cloud[:, 0])])
    curves = gpu.buffer(np.dstack([vectors(x, y), palette(curve / CURVES)]))
    groups = gpu.bind(dots, time), gpu.bind(lines, time)

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, screen, clear=(0.3, 0.3, 0.3, 1)) as p:
            p.set_pipeline(dots)
            p.set_bind_group(0, groups[0])
            p.set_vertex_buffer(0, points)
            p.draw(POINTS)
            p.set_pipeline(lines)
            p.set_bind_group(0, groups[1])
            p.set_vertex_buffer(0, curves)
            for number in range(CURVES):
                p.draw(STEPS, 1, number * STEPS)

    return record
