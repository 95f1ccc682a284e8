//! Programs in CI: `exec --sarif`, `exec --portability` and the pytest plugin, which needs pytest and pytest-xdist.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::checking::overrun;
use super::{Gpu, IN_PROGRAM, Ran, as_program, exec, spirkit};

#[test]
fn findings_are_written_as_sarif() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log.sarif");
    exec(&["--check", "--sarif", log.to_str().unwrap()], overrun).expect(1, &["error[out-of-bounds]"]);
    let log: serde_json::Value = serde_json::from_slice(&fs::read(log).unwrap()).unwrap();
    let [result] = &log["runs"][0]["results"].as_array().unwrap()[..] else { panic!("{log:#}") };
    assert_eq!([&result["ruleId"], &result["level"]], ["out-of-bounds", "error"]);
    assert!(result["message"]["text"].as_str().unwrap().contains("`filler`"), "{result:#}");
}

#[test]
fn results_that_change_elsewhere_are_not_portable() {
    let program = |gpu: &Gpu| {
        let kernels = [
            (c"ticket", "values[1 + gl_LocalInvocationIndex] = atomicAdd(values[0], 1);"),
            (c"tally", "atomicAdd(values[0], 1);"),
            (c"sizes", "values[gl_LocalInvocationIndex] = subgroupAdd(1);"),
            (c"total", "uint part = subgroupAdd(1); if (subgroupElect()) atomicAdd(values[0], part);"),
        ];
        let firsts = kernels.map(|(name, body)| {
            let head = "#extension GL_KHR_shader_subgroup_arithmetic : require
                layout(local_size_x = 64) in; layout(binding = 0) buffer B { uint values[]; };";
            let (kernel, values) =
                (gpu.kernel(name, 1, &format!("{head} void main() {{ {body} }}")), gpu.buffer(&[0; 65]));
            gpu.run(|commands| kernel.dispatch(commands, &[values], &[], 1));
            values.read()[0]
        });
        // The reruns have left no trace.
        assert_eq!(firsts, [64, 64, 8, 64]);
    };
    exec(&["--check"], program).expect(0, &["0 errors"]);
    exec(&["--check", "--portability"], program)
        .expect(
            1,
            &["changes under another schedule, in the pipeline `ticket`", "at subgroup size 4", "`sizes`", "2 errors"],
        )
        .expect_no("panicked");
}

/// Each test of the suite starts this test's own program, which runs the kernel that `KERNEL` names.
const SUITE: &str = r#"
import json, os, subprocess, pytest

def run(kernel):
    return subprocess.run(json.loads(os.environ["PROGRAM"]), env={**os.environ, "KERNEL": kernel}).returncode

def test_clean(): assert run("clean") == 0
def test_race(): assert run("race") == 0
def test_hang(): assert run("hang") == 0
def test_after(): assert run("clean") == 0
@pytest.mark.spirkit_allow("data-race")
def test_allowed(): assert run("race") == 0
@pytest.mark.xfail(strict=True)
def test_expected(): assert run("race") == 0
def test_no_shader(): pass
"#;

#[test]
fn a_finding_fails_the_pytest_that_caused_it() {
    let program = as_program(|gpu: &Gpu| {
        let run = |body: &str| {
            let head = "layout(local_size_x = 2) in; layout(binding = 0) buffer B { uint cell; };";
            let (kernel, cell) =
                (gpu.kernel(c"kernel", 1, &format!("{head} void main() {{ {body} }}")), gpu.buffer(&[0]));
            gpu.run(|commands| kernel.dispatch(commands, &[cell], &[], 1));
            cell.read()[0]
        };
        match &*std::env::var("KERNEL").unwrap() {
            "race" => _ = run("cell = gl_LocalInvocationIndex + 1;"),
            "hang" => _ = run("if (gl_LocalInvocationIndex == 0) while (cell != 7) cell += 2;"),
            _ => {}
        }
        // The device still works.
        assert_eq!(run("atomicAdd(cell, 1);"), 2);
    });
    let folder = tempfile::tempdir().unwrap();
    let (path, package) =
        (|name: &str| folder.path().join(name), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../python/spirkit"));
    Ran::of(Command::new("cp").arg("-r").arg(package).arg(folder.path())).expect(0, &[]);
    Ran::of(spirkit(&["driver", "--install"]).arg(path("spirkit"))).expect(0, &[]);
    fs::write(path("test_suite.py"), SUITE).unwrap();
    let pytest = |flags: &str| {
        let mut command = Command::new("pytest");
        command.args(["-p", "spirkit.pytest_plugin", "--junitxml=report.xml"]).args(flags.split(' '));
        command.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1").env("PYTHONPATH", folder.path()).current_dir(&folder);
        Ran::of(command.env(IN_PROGRAM, "1").env("PROGRAM", serde_json::json!(program).to_string()))
    };

    let failures =
        ["FAILED test_suite.py::test_race", "FAILED test_suite.py::test_hang", "2 failed, 4 passed, 1 xfailed"];
    for flags in ["--spirkit --spirkit-timeout 2", "--spirkit --spirkit-timeout 2 -p xdist.plugin -n 2"] {
        pytest(flags)
            .expect(1, &failures)
            .expect(1, &["error[hang]: this loop", "while (cell != 7)", "checked 10 dispatches: 3 errors"])
            .expect_no("raised");
        let report = fs::read_to_string(path("report.xml")).unwrap();
        assert!(report.contains(r#"failures="2""#) && report.contains("Failed: error[data-race]"), "{report}");
    }
    pytest("--spirkit -k clean").expect(0, &["checked 1 dispatch: 0 errors"]);
    pytest("--spirkit -k no_shader").expect(1, &["nothing was checked"]);
    pytest("-k no_shader").expect(0, &[]).expect_no("spirkit:");
    fs::write(path("conftest.py"), "import spirkit; spirkit.use_driver(check=True)").unwrap();
    pytest("-k test_race").expect(1, &["error[data-race]", "1 failed"]);
}
