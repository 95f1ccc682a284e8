"""A chain of ten full-screen passes in half floats: a picture is halved four times, and blurred back up by blending."""

from itertools import pairwise

import wgpu
from kit import HEIGHT, WIDTH, Gpu, Record, blend, render_pass

FORMAT, LEVELS = "rgba16float", 5
SOURCE = """
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var bilinear: sampler;
@group(0) @binding(2) var<uniform> time: vec4f;

@fragment fn lamps(in: Screen) -> @location(0) vec4f {
    let cell = in.uv * vec2f(16.0, 9.0) + 0.1 * time.x;
    let hue = 0.5 + 0.5 * cos(floor(cell.x) + 2.0 * floor(cell.y) + vec3f(0.0, 2.0, 4.0));
    return vec4f(hue * 4.0 * (1.0 - smoothstep(0.1, 0.2, length(fract(cell) - 0.5))), 1.0);
}

@fragment fn blur(in: Screen) -> @location(0) vec4f {
    let step = vec3f(1.0, -1.0, 0.0).xyy / vec2f(textureDimensions(source)).xyx;
    return 0.25 * (textureSample(source, bilinear, in.uv + step.xy) + textureSample(source, bilinear, in.uv - step.xy)
        + textureSample(source, bilinear, in.uv + step.zy) + textureSample(source, bilinear, in.uv - step.zy));
}

@fragment fn expose(in: Screen) -> @location(0) vec4f {
    let light = 0.4 * textureSample(source, bilinear, in.uv).rgb;
    return vec4f(light / (1.0 + light), 1.0);
}
"""


def build(gpu: Gpu) -> Record:
    screen, sampler = gpu.screen("bgra8unorm-srgb"), gpu.sampler()
    levels = [gpu.attachment(FORMAT, (WIDTH >> level, HEIGHT >> level)) for level in range(LEVELS)]
    lamps, down = (gpu.pipeline(SOURCE, "full_screen", entry, [FORMAT]) for entry in ("lamps", "blur"))
    up = gpu.pipeline(SOURCE, "full_screen", "blur", [FORMAT], blend=blend("one", "one"))
    expose = gpu.pipeline(SOURCE, "full_screen", "expose", ["bgra8unorm-srgb"])
    steps = list(pairwise(levels))
    passes = [
        (lamps, gpu.bind(lamps, None, None, gpu.animated(lambda t: [t, 0, 0, 0])), levels[0]),
        *((down, gpu.bind(down, large, sampler), small) for large, small in steps),
        *((up, gpu.bind(up, small, sampler), large) for large, small in reversed(steps)),
        (expose, gpu.bind(expose, levels[0], sampler), screen),
    ]

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        for pipeline, group, target in passes:
            with render_pass(encoder, target, clear=None if pipeline is up else (0, 0, 0, 1)) as p:
                p.set_pipeline(pipeline)
                p.set_bind_group(0, group)
                p.draw(3)

    return record
