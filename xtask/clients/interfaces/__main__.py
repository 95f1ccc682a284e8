"""Times each feature through each interface, beside its fastest peer: python xtask/clients/interfaces MODULE...

Needs the settings of `.ci/install`, Debian's `libspirv-cross-c-shared0`, and the Python packages `spirkit`, `numpy` and
`wgpu`. Each MODULE is a binary that is valid for Vulkan 1.3. The command and the driver are those of the package.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import c_libraries
import numpy as np
from measure import COMPUTE, DRAW, milliseconds

import spirkit

COUNTS, SIDES = (256, 1 << 22), (64, 1536)

# Our arguments and the peer's command, in a folder that holds the module as `a.spv` and `a.spvasm`.
COMMANDS = {
    "as": ("as a.spvasm -o out", "spirv-as a.spvasm -o out"),
    "dis": ("dis a.spv", "spirv-dis a.spv"),
    "val": ("val --target-env vulkan1.3 a.spv", "spirv-val --target-env vulkan1.3 a.spv"),
    "opt": ("opt -O a.spv -o out", "spirv-opt -O a.spv -o out"),
    "reflect": ("reflect a.spv", "spirv-cross a.spv --reflect"),
    "cross": ("cross a.spv --to msl", "spirv-cross a.spv --msl"),
}


def of_command(*command: object, folder: str | None = None) -> float:
    words = [str(word) for word in command]
    return milliseconds(partial(subprocess.run, words, cwd=folder, check=True, capture_output=True))


def of_rust(*arguments: object) -> float:
    packages = ["--package=spirkit", "--package=spirkit-python"]
    return float(
        subprocess.check_output(["cargo", "bench", "-q", *packages, "--bench=library", "--", *map(str, arguments)])
    )


def of_wgpu(job: str, size: int, manifest: object, check: bool = False) -> float:
    settings = os.environ | {"VK_DRIVER_FILES": str(manifest)} | ({"SPIRKIT_CHECK": "1"} if check else {})
    command = [sys.executable, str(Path(__file__).with_name("on_wgpu.py")), job, str(size)]
    return float(subprocess.check_output(command, env=settings))


def cell(ours: float, theirs: float) -> str:
    return f"{ours:.3g} ({theirs / ours:.1f}x)"


def print_row(job: str, given: str, *cells: str) -> None:
    print(f"| `{job}` | {given} | {' | '.join(cells)} |", flush=True)


def toolchain(path: Path, folder: str) -> None:
    binary = path.read_bytes()
    text = spirkit.Module(path).disassemble()
    Path(folder, "a.spv").write_bytes(binary)
    Path(folder, "a.spvasm").write_text(text)
    read = partial(spirkit.Module, source=binary)
    in_python: dict[str, Callable[[], object]] = {
        "as": lambda: bytes(spirkit.Module(source=text)),
        "dis": lambda: read().disassemble(),
        "val": lambda: read().validate(),
        "opt": lambda: bytes(read().optimize()),
        "reflect": lambda: read().reflect(),
        "cross": lambda: read().translate("msl"),
    }
    for job, in_c in c_libraries.jobs(binary, text.encode()).items():
        ours, theirs = (command.split() for command in COMMANDS[job])
        command = cell(of_command(spirkit.command_path(), *ours, folder=folder), of_command(*theirs, folder=folder))
        peer = milliseconds(in_c)
        rust, python = of_rust(job, path.resolve()), milliseconds(in_python[job])
        print_row(job, f"{len(binary) // 1000} KB", command, cell(rust, peer), cell(python, peer), "")


def running(count: int) -> None:
    kernel, places = spirkit.Kernel(COMPUTE), np.random.default_rng(0).random((count, 2), np.float32)
    arrays = {"places": spirkit.array(places), "distances": spirkit.zeros(count, np.float32)}
    inputs = [COMPUTE, "-q", f"--in=places=random:{count}", f"--in=distances=zeros:{count}"]
    peer_command = of_command(spirkit.command_path(), "run", *inputs, "--device=vulkan")
    peer = of_wgpu("run", count, os.environ["LAVAPIPE_ICD"])
    for job, call in ("run", kernel.run), ("check", kernel.check):
        command = cell(of_command(spirkit.command_path(), job, *inputs), peer_command)
        rust, python = of_rust(job, COMPUTE, count), milliseconds(partial(call, arrays))
        driver = of_wgpu("run", count, spirkit.manifest_path(), check=job == "check")
        print_row(job, f"{count:,} places", command, cell(rust, peer), cell(python, peer), cell(driver, peer))


def drawing(side: int) -> None:
    words = [spirkit.command_path(), "run", DRAW, "-q", f"--size={side}x{side}"]
    command = cell(of_command(*words), of_command(*words, "--device=vulkan"))
    driver, peer = (of_wgpu("draw", side, it) for it in (spirkit.manifest_path(), os.environ["LAVAPIPE_ICD"]))
    print_row("draw", f"{side}x{side}", command, cell(of_rust("draw", DRAW, side), peer), "", cell(driver, peer))


def main() -> None:
    print("| Job | Input | Command | Rust | Python | Driver |\n|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for module in sys.argv[1:]:
            toolchain(Path(module), folder)
    for count in COUNTS:
        running(count)
    for side in SIDES:
        drawing(side)


if __name__ == "__main__":
    main()
