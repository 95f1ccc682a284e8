"""Sixty bending tubes, skinned from a storage buffer of bones, with a normal map and a microfacet highlight."""

import numpy as np
import wgpu
from kit import DEPTH, VERTEX, Gpu, Record, palette, render_pass, surface, vectors

TUBES, BONES = 60, 8
SOURCE = """
@group(0) @binding(0) var<uniform> camera: Camera;
@group(0) @binding(1) var<storage> bones: array<mat4x4f>;
@group(0) @binding(2) var albedo: texture_2d<f32>;
@group(0) @binding(3) var bumps: texture_2d<f32>;
@group(0) @binding(4) var trilinear: sampler;
struct Point {
    @builtin(position) clip: vec4f, @location(0) world: vec3f, @location(1) normal: vec3f,
    @location(2) tangent: vec3f, @location(3) uv: vec2f,
}

@vertex fn place(v: Vertex, @builtin(instance_index) tube: u32) -> Point {
    let along = v.uv.y * 6.99;
    let first = 8u * tube + u32(along);
    let skin = bones[first] * (1.0 - fract(along)) + bones[first + 1u] * fract(along);
    let world = skin * vec4f(v.position, 1.0);
    return Point(camera.matrix * world, world.xyz, (skin * vec4f(v.normal, 0.0)).xyz, skin[1].xyz, v.uv);
}

@fragment fn shade(in: Point) -> @location(0) vec4f {
    let bump = 2.0 * textureSample(bumps, trilinear, in.uv).xyz - 1.0;
    let n = normalize(mat3x3f(cross(in.tangent, in.normal), in.tangent, in.normal) * bump);
    let light = vec3f(0.48, 0.64, 0.6);
    let halfway = normalize(light + normalize(camera.eye - in.world));
    let spread = 1.0 - 0.9 * pow(max(dot(n, halfway), 0.0), 2.0);
    let fresnel = 0.04 + 0.96 * pow(1.0 - max(dot(halfway, light), 0.0), 5.0);
    let colour = textureSample(albedo, trilinear, in.uv).rgb + fresnel * 0.03 / (spread * spread);
    return vec4f(colour * (0.2 + max(dot(n, light), 0.0)), 1.0);
}
"""


def tube(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    radius = 0.7 - 0.55 * v
    return vectors(radius * np.sin(2 * np.pi * u), 5 * v, radius * np.cos(2 * np.pi * u))


def build(gpu: Gpu) -> Record:
    screen, depth = gpu.screen(), gpu.attachment("depth24plus")
    tests = DEPTH | {"format": "depth24plus"}
    pipeline = gpu.pipeline(SOURCE, "place", "shade", buffers=[VERTEX], depth=tests, cull_mode="back")
    number, bone = np.indices((TUBES, BONES))
    lean = 0.07 * bone * np.sin(1.7 * number)
    bones = np.tile(np.eye(4), (TUBES, BONES, 1, 1))
    bones[..., 0, :2], bones[..., 1, :2] = vectors(np.cos(lean), np.sin(lean)), vectors(-np.sin(lean), np.cos(lean))
    bones[..., 3, :3] = vectors(2.0 * (number % 10) - 9, 0, 5 - 2.0 * (number // 10))
    y, x = np.indices((256, 256)) * 2 * np.pi / 256
    albedo = gpu.texture(vectors(*np.moveaxis(palette(0.2 * np.sin(3 * x) + y / 7), -1, 0), 1))
    bumps = gpu.texture(vectors(0.5 + 0.15 * np.sin(6 * x), 0.5 + 0.15 * np.sin(12 * y), 0.95, 1))
    camera, mesh = gpu.orbit(14, 7, (0, 2, 0)), gpu.mesh(surface(tube, 16, 24))
    group = gpu.bind(pipeline, camera, gpu.buffer(bones, "STORAGE"), albedo, bumps, gpu.sampler("repeat"))

    def record(encoder: wgpu.GPUCommandEncoder) -> None:
        with render_pass(encoder, screen, depth=depth, clear=(0.1, 0.12, 0.15, 1)) as p:
            p.set_pipeline(pipeline)
            p.set_bind_group(0, group)
            mesh.draw(p, TUBES)

    return record
