"""Times the debugger's steps in the last workgroup of a million invocations, from each request to its stop.

Use:  python xtask/clients/debugger_steps.py [SPIRKIT]
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

SCALE = Path(__file__).parents[2] / "editors/tests/scale.wgsl"
PRODUCT = """\
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage, read_write> square: array<f32>;
var<workgroup> tiles: array<array<array<f32, 32>, 32>, 2>;
@compute @workgroup_size(32, 32)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) at: vec3u) {
    var sum = 0.0;
    for (var start = 0u; start < 1024; start += 32) {
        tiles[0][at.y][at.x] = a[id.y * 1024 + start + at.x];
        tiles[1][at.y][at.x] = a[(start + at.y) * 1024 + id.x];
        workgroupBarrier();
        for (var k = 0; k < 32; k++) {
            sum += tiles[0][at.y][k] * tiles[1][k][at.x];
        }
        workgroupBarrier();
    }
    square[id.y * 1024 + id.x] = sum;
}
"""


class Session:
    def __init__(self, spirkit: str) -> None:
        self.process = subprocess.Popen([spirkit, "debug"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.thread = 1

    def read(self) -> Any:
        assert self.process.stdout
        header = self.process.stdout.readline() + self.process.stdout.readline()
        return json.loads(self.process.stdout.read(int(header.split()[1])))

    def request(self, command: str, **arguments: object) -> None:
        assert self.process.stdin
        text = json.dumps({"seq": 1, "type": "request", "command": command, "arguments": arguments})
        self.process.stdin.write(f"Content-Length: {len(text)}\r\n\r\n{text}".encode())
        self.process.stdin.flush()
        while (message := self.read())["type"] != "response":
            pass
        assert message["success"], message

    def move(self, command: str) -> float:
        """Returns the milliseconds to the stop."""
        started = time.perf_counter()
        self.request(command, threadId=self.thread)
        while (message := self.read())["event"] != "stopped":
            assert message["event"] != "terminated"
        self.thread = message["body"]["threadId"]
        return 1000 * (time.perf_counter() - started)


def measure(spirkit: str, name: str, program: Path, flags: str, stop: dict[str, object], steps: int) -> None:
    session, source = Session(spirkit), {"path": str(program)}
    session.request("launch", program=str(program), args=flags.split())
    session.request("setBreakpoints", source=source, breakpoints=[stop])
    cells = [name, f"{session.move('configurationDone'):.0f}"]
    session.request("setBreakpoints", source=source, breakpoints=[])
    for command in ["stepBack", "next"]:
        times = [session.move(command) for _ in range(steps)]
        cells.append(f"{statistics.median(times):.1f}, {max(times):.1f}")
    peak = Path(f"/proc/{session.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    print("|", " | ".join(cells), f"| {int(peak) // 1024} |", flush=True)
    session.process.communicate()


def main() -> None:
    spirkit = sys.argv[1] if len(sys.argv) > 1 else "target/release/spirkit"
    print("| Shader | To the breakpoint, ms | Step back: median, worst, ms | Step: the same | Peak memory, MiB |")
    scale = "--groups 8192 --in data=iota:1048576"
    measure(spirkit, "scale, condition", SCALE, scale, {"line": 18, "condition": "id.x == 1048575"}, 10)
    measure(spirkit, "scale, --only", SCALE, f"{scale} --only 1048575", {"line": 18}, 10)
    with tempfile.TemporaryDirectory() as folder:
        product = Path(folder, "product.wgsl")
        product.write_text(PRODUCT)
        flags = "--groups 32,32 --in a=random:1048576 --in square=zeros:1048576 --only 1023,1023"
        measure(spirkit, "product, --only", product, flags, {"line": 16}, 500)


if __name__ == "__main__":
    main()
