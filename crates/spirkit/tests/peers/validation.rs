//! The validator's own cases, each of whose verdicts spirv-val must share.

#[path = "../../../validate/tests/rules/cases.rs"]
mod cases;

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn spirv_val_gives_the_same_verdicts() {
    let folder = tempfile::tempdir().unwrap();
    let (text, binary) = (folder.path().join("case.spvasm"), folder.path().join("case.spv"));
    let mut differing = Vec::new();
    for case in cases::all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../validate/tests/rules")) {
        let passes = |command: &mut Command| {
            command.args(["--target-env", &case.env]).output().expect("SPIRV-Tools is on the path").status.success()
        };
        fs::write(&text, &case.text).unwrap();
        assert!(passes(Command::new("spirv-as").arg(&text).arg("-o").arg(&binary)), "{} does not assemble", case.name);
        let theirs = passes(Command::new("spirv-val").args(&case.flag).arg(&binary));
        let ours = passes(Command::new(env!("CARGO_BIN_EXE_spirkit")).arg("val").args(&case.flag).arg(&binary));
        if ours != case.error.is_none() || (theirs != ours && !case.is_newer_than_peer) {
            differing.push(case.name);
        }
    }
    assert!(differing.is_empty(), "{differing:?}");
}
