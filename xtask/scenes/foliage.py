"""3,000 cards of leaves in no order, cut out by discarding where a layer of a mipmapped array is transparent."""

import numpy as np
import wgpu
from kit import DEPTH, Gpu, Record, attributes, palette, render_pass, vectors

CARDS, KINDS = 3000, 4
SOURCE = """
@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var leaves: texture_2d_array<f32>;
@group(0) @binding(2) var trilinear: sampler;
struct Point { @builtin(position) clip: vec4f, @location(0) uv: vec2f, @location(1) @interpolate(flat) kind: u32 }

@vertex fn place(@builtin(vertex_index) i: u32, @builtin(instance_index) n: u32, @location(0) card: vec3f) -> Point {
    let uv = vec2f(f32(i & 1u), f32(i >> 1u));
    let at = card.xy + (uv.x - 0.5) * vec2f(cos(card.z), sin(card.z));
    return Point(camera.matrix * vec4f(at.x, 1.2 * uv.y, at.y, 1.0), uv, n % 4u);
}

@fragment fn shade(in: Point) -> @location(0) vec4f {
    let leaf = textureSample(leaves, trilinear, in.uv, in.kind);
    if leaf.a < 0.5 { discard; }
    return vec4f(mix(leaf.rgb * (0.6 + 0.4 * in.uv.y), vec3f(0.4, 0.5, 0.4), 1.0 - exp(-0.03 / in.clip.w)), 1.0);
}
"""


def build(gpu: Gpu) -> Record:
    screen, depth = gpu.screen(), gpu.attachment("depth32float")
    layout = attributes("float32x3", step="instance")
    pipeline = gpu.pipeline(SOURCE, "place", "shade", buffers=[layout], depth=DEPTH, topology="triangle-strip")
    kind, y, x = np.indices((KINDS, 128, 128)) / np.reshape([1, 128, 128], (3, 1, 1, 1))
    blades = 0.5 + 2 * (np.abs(np.sin((2 + kind) * np.pi * x)) - y - 0.1)
    leaves = gpu.texture(vectors(*np.moveaxis(palette(0.25 + 0.03 * kind), -1, 0), blades), dimension="2d-array")
    cards = gpu.buffer(np.random.default_rng(2).uniform([-14, -14, -1], [14, 9, 1], (CARDS, 3)))
    group = gpu.bind(pipeline, gpu.orbit(14, 5), leaves, gpu.sampler())

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, screen, depth=depth, clear=(0.3, 0.4, 0.3, 1)) as p:
            p.set_pipeline(pipeline)
            p.set_bind_group(0, group)
            p.set_vertex_buffer(0, cards)
            p.draw(4, CARDS)

    return record
