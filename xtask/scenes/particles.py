"""20,000 instanced sparks of a dozen pixels across, added into half floats and then tone-mapped."""

import numpy as np
import wgpu
from kit import Gpu, Record, attributes, blend, palette, render_pass

SPARKS = 20_000
SOURCE = """
@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var light: texture_2d<f32>;
struct Point { @builtin(position) clip: vec4f, @location(0) offset: vec2f, @location(1) colour: vec3f }

@vertex fn place(@builtin(vertex_index) i: u32, @location(0) spark: vec4f, @location(1) colour: vec3f) -> Point {
    let offset = 2.0 * vec2f(f32(i & 1u), f32(i >> 1u)) - 1.0;
    let centre = camera.matrix * vec4f(spark.xyz + vec3f(0.0, 0.1 * camera.time, 0.0), 1.0);
    return Point(centre + vec4f(offset * spark.w * vec2f(SCREEN.y / SCREEN.x, 1.0), 0.0, 0.0), offset, colour);
}

@fragment fn glow(in: Point) -> @location(0) vec4f {
    return vec4f(in.colour, 0.5 - 0.5 * smoothstep(0.0, 1.0, length(in.offset)));
}

@fragment fn expose(in: Screen) -> @location(0) vec4f {
    return vec4f(1.0 - exp(-textureLoad(light, vec2i(in.pixel.xy), 0).rgb), 1.0);
}
"""


def build(gpu: Gpu) -> Record:
    screen, light = gpu.screen(), gpu.attachment("rgba16float")
    layout = attributes("float32x4", "float32x3", step="instance")
    added = blend("src-alpha", "one")
    glow = gpu.pipeline(
        SOURCE, "place", "glow", ["rgba16float"], buffers=[layout], blend=added, topology="triangle-strip"
    )
    expose = gpu.pipeline(SOURCE, "full_screen", "expose")
    rng = np.random.default_rng(1)
    centres = rng.normal(0, [3.5, 2, 2], (SPARKS, 3))
    sparks = gpu.buffer(np.c_[centres, rng.uniform(0.1, 0.4, SPARKS), palette(centres[:, 0] / 12)])
    groups = gpu.bind(glow, gpu.orbit(14, 2)), gpu.bind(expose, None, light)

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, light) as p:
            p.set_pipeline(glow)
            p.set_bind_group(0, groups[0])
            p.set_vertex_buffer(0, sparks)
            p.draw(4, SPARKS)
        with render_pass(encoder, screen) as p:
            p.set_pipeline(expose)
            p.set_bind_group(0, groups[1])
            p.draw(3)

    return record
