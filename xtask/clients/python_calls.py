"""Times a warm call of one kernel from Python, beside wgpu-py and slangpy on the installed Vulkan driver.

Each call takes two NumPy arrays and leaves its result in one: y = 2x + y. Use:  python python_calls.py
"""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import slangpy
from numpy.typing import NDArray
from wgpu.utils.compute import compute_with_buffers

import spirkit

Floats = NDArray[np.float32]
Call = Callable[[Floats, Floats], Floats]

SIZE = 256
SMALL, LARGE = 256, 16 << 20
# Vulkan promises only 65,535 workgroups along an axis.
ROW = 1024

WGSL = f"""
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size({SIZE}) fn main(@builtin(global_invocation_id) id: vec3u) {{
    let i = id.y * {ROW * SIZE} + id.x;
    y[i] += 2 * x[i];
}}"""

SLANG = f"""
StructuredBuffer<float> x;
RWStructuredBuffer<float> y;
[shader("compute")] [numthreads({SIZE}, 1, 1)] void main(uint3 id: SV_DispatchThreadID) {{
    let i = id.y * {ROW * SIZE} + id.x;
    y[i] += 2 * x[i];
}}"""


def groups(values: Floats) -> tuple[int, int, int]:
    count = len(values) // SIZE
    return min(count, ROW), max(count // ROW, 1), 1


def with_spirkit() -> Call:
    kernel = spirkit.Kernel(source=WGSL)

    def call(x: Floats, y: Floats) -> Floats:
        kernel.run(groups=groups(x), x=x, y=y)
        return y

    return call


def with_wgpu() -> Call:
    def call(x: Floats, y: Floats) -> Floats:
        return np.frombuffer(compute_with_buffers({0: x, 1: y}, {1: y.nbytes}, WGSL, n=groups(x))[1], np.float32)

    return call


def with_slangpy() -> Call:
    """Its quickest way: one kernel, and buffers that are kept from call to call."""
    device = slangpy.Device(type=slangpy.DeviceType.vulkan)
    module = device.load_module_from_source("kernel", SLANG)
    kernel = device.create_compute_kernel(device.link_program([module], [module.entry_point("main")]))
    usage = slangpy.BufferUsage.shader_resource | slangpy.BufferUsage.unordered_access
    kept: dict[int, list[Any]] = {}

    def call(x: Floats, y: Floats) -> Floats:
        if len(x) not in kept:
            kept[len(x)] = [device.create_buffer(size=x.nbytes, usage=usage) for _ in "xy"]
        source, target = kept[len(x)]
        source.copy_from_numpy(x)
        target.copy_from_numpy(y)
        width, height, _ = groups(x)
        kernel.dispatch(thread_count=[width * SIZE, height, 1], vars={"x": source, "y": target})
        return np.frombuffer(target.to_numpy(), np.float32)

    return call


def microseconds(call: Call, x: Floats, y: Floats) -> float:
    """The median of a second's calls, and of at least five."""
    times: list[float] = []
    started = time.perf_counter()
    while len(times) < 5 or time.perf_counter() < started + 1:
        before = time.perf_counter()
        call(x, y)
        times.append(time.perf_counter() - before)
    return statistics.median(times) * 1e6


def only_copies() -> Call:
    """Both arrays in and one out, through memory that is mapped already."""
    staged = np.ones((2, LARGE), np.float32)

    def call(x: Floats, y: Floats) -> Floats:
        staged[0], staged[1] = x, y
        y[:] = staged[1]
        return y

    return call


def main() -> None:
    ways: list[tuple[str, Call, Callable[[Floats], Floats]]] = [
        ("spirkit, NumPy's arrays", with_spirkit(), np.array),
        ("spirkit, its own arrays", with_spirkit(), spirkit.array),
        ("wgpu-py `compute_with_buffers`", with_wgpu(), np.array),
        ("slangpy, buffers kept", with_slangpy(), np.array),
    ]
    print("| Call | 256 floats, µs | 64 MB, ms |\n|---|---|---|")
    for name, call, allocate in ways:
        times = []
        for count in SMALL, LARGE:
            x, y = allocate(np.ones(count, np.float32)), allocate(np.ones(count, np.float32))
            if not (call(x, y) == 3).all():
                raise SystemExit(f"{name} gave a wrong result")
            times.append(microseconds(call, x, y))
        print(f"| {name} | {times[0]:.1f} | {times[1] / 1000:.1f} |")
    print(f"| only the three copies, by NumPy | | {microseconds(only_copies(), x, y) / 1000:.1f} |")


if __name__ == "__main__":
    main()
