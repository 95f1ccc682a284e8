"""Vector graphics: 120 stars that cross themselves, each a fan of slivers into the stencil and then a gradient over it."""

import numpy as np
import wgpu
from kit import Gpu, Record, attributes, blend, palette, render_pass, vectors

PATHS, EDGES = 120, 96
SOURCE = """
@group(0) @binding(0) var<uniform> time: vec4f;
struct Point { @builtin(position) clip: vec4f, @location(0) local: vec2f, @location(1) colour: vec3f }

@vertex fn place(@location(0) local: vec2f, @location(1) circle: vec3f, @location(2) colour: vec3f) -> Point {
    let at = circle.xy + circle.z * local * vec2f(SCREEN.y / SCREEN.x, 1.0);
    return Point(vec4f(at + 0.01 * time.x, 0.0, 1.0), local, colour);
}

@fragment fn paint(in: Point) -> @location(0) vec4f {
    return vec4f(mix(vec3f(1.0), in.colour, saturate(1.5 * length(in.local))), 0.8);
}

@fragment fn nothing() -> @location(0) vec4f { return vec4f(0.0); }
"""


def build(gpu: Gpu) -> Record:
    screen, stencil, time = gpu.screen(), gpu.attachment("depth24plus-stencil8"), gpu.animated(lambda t: [t, 0, 0, 0])
    buffers = [attributes("float32x2"), attributes("float32x3", "float32x3", first=1, step="instance")]

    def pipeline(fragment: str, compare: str, front: str, back: str) -> wgpu.GPURenderPipeline:
        tests = {
            "format": "depth24plus-stencil8",
            "depth_write_enabled": False,
            "depth_compare": "always",
            "stencil_front": {"compare": compare, "pass_op": front},
            "stencil_back": {"compare": compare, "pass_op": back},
        }
        over = blend("src-alpha", "one-minus-src-alpha")
        return gpu.pipeline(SOURCE, "place", fragment, buffers=buffers, depth=tests, blend=over)

    wind = pipeline("nothing", "always", "increment-wrap", "decrement-wrap")
    cover = pipeline("paint", "not-equal", "zero", "zero")
    angle = 4 * np.pi * np.arange(EDGES + 1) / EDGES
    outline = vectors(np.cos(angle), np.sin(angle)) * (0.65 + 0.35 * np.cos(3.5 * angle))[:, None]
    fan = np.stack([np.broadcast_to(outline[0], (EDGES, 2)), outline[:-1], outline[1:]], 1).reshape(-1, 2)
    corners = gpu.buffer(np.r_[[[-1, -1], [1, -1], [-1, 1], [-1, 1], [1, -1], [1, 1]], fan])
    random = np.random.default_rng(11)
    places = np.c_[random.uniform(-0.9, 0.9, (PATHS, 2)), random.uniform(0.08, 0.3, PATHS)]
    paths = gpu.buffer(np.c_[places, palette(random.random(PATHS))])
    steps = [(wind, gpu.bind(wind, time), len(fan), 6), (cover, gpu.bind(cover, time), 6, 0)]

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, screen, depth=stencil, clear=(0.9, 0.9, 0.85, 1)) as p:
            p.set_vertex_buffer(0, corners)
            p.set_vertex_buffer(1, paths)
            for path in range(PATHS):
                for step, group, count, first in steps:
                    p.set_pipeline(step)
                    p.set_bind_group(0, group)
                    p.draw(count, 1, first, path)

    return record
