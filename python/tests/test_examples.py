"""The example's tests pass, and a race in one of its shaders fails only that shader's."""

import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

EXAMPLES = Path(__file__).parents[2] / "examples"


def failures(folder):
    report = folder / "report.xml"
    subprocess.run([sys.executable, "-m", "pytest", "-q", f"--junitxml={report}"], cwd=folder, check=False)
    cases = list(ElementTree.parse(report).iter("testcase"))
    assert len(cases) == 5
    return {case.get("name"): case[0].get("message") for case in cases if len(case)}


def test_a_planted_race_fails_only_its_own_tests(tmp_path):
    folder = Path(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    assert failures(folder) == {}

    shader = folder / "softmax.wgsl"
    shader.write_text(shader.read_text().replace("workgroupBarrier();", ""))
    failed = failures(folder)
    assert sorted(failed) == ["test_softmax[1]", "test_softmax[200]", "test_softmax[63]"]
    assert all("error[data-race]" in message and "softmax.wgsl:" in message for message in failed.values())
