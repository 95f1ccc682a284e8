"""A cloud in a box: each pixel's ray takes up to 24 filtered steps through a 3-D texture, and stops once it is opaque."""

import numpy as np
import wgpu
from kit import VERTEX, Gpu, Record, blend, cube, render_pass, unorm8

SIDE = 64
SOURCE = """
@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var density: texture_3d<f32>;
@group(0) @binding(2) var linear: sampler;
struct Point { @builtin(position) clip: vec4f, @location(0) at: vec3f }

@vertex fn place(v: Vertex) -> Point { return Point(camera.matrix * vec4f(v.position, 1.0), v.position); }

@fragment fn march(in: Point) -> @location(0) vec4f {
    let step = 0.12 * normalize(in.at - camera.eye);
    var at = in.at + 0.5 * step;
    var sum = vec4f(0.0);
    for (var i = 0; i < 24 && sum.a < 0.98 && all(abs(at) < vec3f(1.0)); i++) {
        let thickness = textureSampleLevel(density, linear, 0.5 * at + 0.5, 0.0).r;
        sum += (1.0 - sum.a) * 0.4 * thickness * vec4f(mix(vec3f(0.2, 0.4, 1.0), vec3f(1.0, 0.7, 0.3), thickness), 1.0);
        at += step;
    }
    return sum;
}
"""


def build(gpu: Gpu) -> Record:
    screen, over = gpu.screen(), blend("one", "one-minus-src-alpha")
    pipeline = gpu.pipeline(SOURCE, "place", "march", buffers=[VERTEX], blend=over, cull_mode="back")
    z, y, x = np.indices((SIDE,) * 3) * 2 / (SIDE - 1) - 1
    cloud = (1 - x * x - y * y - z * z).clip(0) * (0.6 + np.sin(7 * x) * np.sin(6 * y + 1) * np.sin(8 * z))
    size = (SIDE,) * 3
    texture = gpu.device.create_texture(size=size, dimension="3d", format="r8unorm", usage="TEXTURE_BINDING|COPY_DST")
    gpu.device.queue.write_texture(
        {"texture": texture}, unorm8(cloud), {"bytes_per_row": SIDE, "rows_per_image": SIDE}, size
    )
    group, box = gpu.bind(pipeline, gpu.orbit(4.5, 1.5), texture.create_view(), gpu.sampler()), gpu.mesh(cube())

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, screen, clear=(0.05, 0.05, 0.1, 1)) as p:
            p.set_pipeline(pipeline)
            p.set_bind_group(0, group)
            box.draw(p)

    return record
