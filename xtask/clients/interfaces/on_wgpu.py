"""Prints the milliseconds of a warm dispatch or draw through wgpu: on_wgpu.py run COUNT | draw SIDE"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import wgpu
from measure import COMPUTE, DRAW, WORKGROUP, milliseconds

COVER = """@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4(vec2f(vec2(i & 1, i >> 1)) * 4 - 1, 0, 1);
}"""


def dispatch(device: Any, count: int) -> Callable[[Any], None]:
    stage = {"module": device.create_shader_module(code=COMPUTE.read_text())}
    pipeline = device.create_compute_pipeline(layout="auto", compute=stage)
    places = np.random.default_rng(0).random((count, 2), np.float32)
    buffers = [device.create_buffer_with_data(data=it, usage="STORAGE") for it in (places, places[:, 0].copy())]
    entries = [{"binding": at, "resource": {"buffer": buffer}} for at, buffer in enumerate(buffers)]
    group = device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def record(commands: Any) -> None:
        work = commands.begin_compute_pass()
        work.set_pipeline(pipeline)
        work.set_bind_group(0, group)
        work.dispatch_workgroups(count // WORKGROUP)
        work.end()

    return record


def draw(device: Any, side: int) -> Callable[[Any], None]:
    module = device.create_shader_module(code=DRAW.read_text() + COVER)
    fragment = {"module": module, "targets": [{"format": "rgba32float"}]}
    pipeline = device.create_render_pipeline(layout="auto", vertex={"module": module}, fragment=fragment)
    view = device.create_texture(size=(side, side, 1), format="rgba32float", usage="RENDER_ATTACHMENT").create_view()

    def record(commands: Any) -> None:
        work = commands.begin_render_pass(color_attachments=[{"view": view, "load_op": "clear", "store_op": "store"}])
        work.set_pipeline(pipeline)
        work.draw(3)
        work.end()

    return record


def main() -> None:
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    record = {"run": dispatch, "draw": draw}[sys.argv[1]](device, int(sys.argv[2]))

    def submit() -> None:
        commands = device.create_command_encoder()
        record(commands)
        device.queue.submit([commands.finish()])
        # wgpu-py's public ways to wait add a thread's polling.
        device._poll_wait()

    print(milliseconds(submit))


if __name__ == "__main__":
    main()
