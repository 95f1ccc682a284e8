"""The work that every interface is given, and how it is timed."""

import time
from collections.abc import Callable
from pathlib import Path

COMPUTE, DRAW = (Path(__file__).with_name(name) for name in ("compute.wgsl", "draw.wgsl"))
WORKGROUP = 128


def milliseconds(call: Callable[[], object]) -> float:
    """The best of a second's calls, and of at least five."""
    times: list[float] = []
    started = time.perf_counter()
    while len(times) < 5 or time.perf_counter() < started + 1:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return min(times) * 1e3
