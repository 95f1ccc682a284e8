"""Compiling, findings, threads and signals; and `Module`."""

import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spirkit

RACY = """@group(0) @binding(0) var<storage, read_write> total: u32;
@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { total += i; }"""

FILL = """override value: u32; @group(0) @binding(0) var<storage, read_write> data: array<u32>;
@compute @workgroup_size(4) fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] += value; }"""

WAITS = """@group(0) @binding(0) var<storage, read_write> flags: array<atomic<u32>, 2>;
@compute @workgroup_size(1) fn main() { atomicStore(&flags[0], 1); while atomicLoad(&flags[1]) == 0 {} }"""

GLSL = """#version 450
#extension GL_EXT_debug_printf : require
layout(constant_id = 3) const uint step = 1;
layout(binding = 0) buffer Data { uint groups[]; };
void main() { groups[0] += step * SCALE; debugPrintfEXT("now %u", groups[0]); }"""


def test_findings_name_their_kinds_and_lines():
    with pytest.raises(spirkit.Findings) as raised:
        spirkit.Kernel(source=RACY).check(total=0)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.findings[0].kind, error.findings[0].line) == ("data-race", 2)
    assert isinstance(error, spirkit.Error)
    assert str(error).startswith("error[data-race]: ")
    assert "total += i;" in str(error)


def test_kinds_of_finding_change_level():
    racy = spirkit.Kernel(source=RACY)
    racy.check(total=0, allow="data-race")
    with pytest.warns(spirkit.ShaderWarning, match="data-race"):
        racy.check(total=0, warn=["data-race"])
    with pytest.raises(spirkit.ArgumentError, match="`race` is not one of"):
        racy.check(total=0, allow="race")


def test_macros_constants_and_printing(tmp_path, capsys):
    (tmp_path / "add.comp").write_text(GLSL)
    data = np.ones(1, "u4")
    spirkit.Kernel(tmp_path / "add.comp", entry="main", defines={"SCALE": 10}, constants={3: 4}).run({"groups": data})
    assert (data[0], capsys.readouterr().out) == (41, "now 41\n")


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ({"path": "nowhere.wgsl"}, "io"),
        ({"path": RACY}, "argument"),
        ({}, "argument"),
        ({"source": "@compute fn main( {"}, "malformed"),
        ({"source": RACY, "entry": "mian"}, "argument"),
        ({"source": FILL, "constants": {"value": 1, "valve": 2}}, "argument"),
    ],
)
def test_a_shader_that_cannot_run_fails_at_once(arguments, kind):
    with pytest.raises(spirkit.Error) as raised:
        spirkit.Kernel(**arguments)
    assert raised.value.kind == kind


def test_threads_share_a_kernel():
    fill = spirkit.Kernel(source=FILL, constants={"value": 1})

    def work(start):
        data = np.full(64, start, "u4")
        for _ in range(20):
            fill.run(data=data)
        return set(data.tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{20}, {21}, {22}, {23}]


def once_it_runs(flags, act):
    def wait_and_act():
        while not flags[0]:
            pass
        act()

    threading.Thread(target=wait_and_act, daemon=True).start()


def test_other_threads_run_meanwhile_on_the_very_same_memory():
    flags = spirkit.zeros(2, "u4")
    once_it_runs(flags, lambda: flags.fill(1))
    spirkit.Kernel(source=WAITS).run(flags=flags, timeout=60)
    assert flags.tolist() == [1, 1]


def test_ctrl_c_and_a_timeout_stop_a_dispatch():
    waits, flags = spirkit.Kernel(source=WAITS), spirkit.zeros(2, "u4")
    # A shell starts background jobs with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    once_it_runs(flags, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        waits.run(flags=flags, timeout=60)
    signal.signal(signal.SIGINT, before)

    with pytest.raises(spirkit.Findings, match="hang"):
        waits.run(flags=flags, timeout=0.05)
    waits.run(flags=[0, 1])


def test_a_module_is_assembled_validated_optimised_reflected_and_translated():
    module = spirkit.Module(source=FILL, defines={"value": 7})
    module.validate("vulkan1.1")
    assert module.reflect()["ssbos"][0]["binding"] == 0
    assert "[numthreads(4, 1, 1)]" in module.translate("hlsl")
    assert module.translate("glsl", profile="310es").startswith("#version 310 es")

    smaller = module.optimize(for_size=True)
    assert len(bytes(smaller)) < len(bytes(module))

    copies = [spirkit.Module(source=module.disassemble()), spirkit.Module(source=bytes(module))]
    for again in [module, *copies, module.optimize(), smaller]:
        data = np.zeros(4, "u4")
        spirkit.Kernel(again).run({"0.0": data})
        assert data.tolist() == [7] * 4

    with pytest.raises(spirkit.Error) as raised:
        spirkit.Module(source="OpCapability Shader").validate()
    assert raised.value.kind == "invalid"
