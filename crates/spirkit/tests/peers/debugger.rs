//! The debugger, on the languages that need a compiler installed and on the driver's dumps.

#[path = "../library/conversation.rs"]
mod conversation;

use std::fs;
use std::process::Command;

#[test]
fn conversations() {
    conversation::check_folder("tests/peers/debugger");
}

#[test]
fn a_dumped_dispatch_and_draw() {
    const SPIRKIT: &str = env!("CARGO_BIN_EXE_spirkit");
    let folder = tempfile::tempdir().unwrap();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/library/debugger/script.amber");
    let mut program = Command::new(SPIRKIT);
    program.args(["exec", "--dump"]).arg(folder.path());
    assert!(
        program.args(["--", SPIRKIT, "test", "--device", "vulkan:spirkit", script]).output().unwrap().status.success()
    );

    let mut dumps: Vec<_> = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    dumps.sort();
    let expected = [("invocation 1 of workgroup 0", "[1, 2]"), ("pixel (1, 0)", "[21, 22]")];
    assert_eq!(dumps.len(), expected.len());
    for (dump, (who, data)) in dumps.iter().zip(expected) {
        let mut client = conversation::Client::new(dump);
        let shown = ["launch . --only 1", "start", "print data"].map(|command| client.perform(command)).concat();
        assert!(shown[0].ends_with(who) && shown[1].ends_with(data), "{shown:?}");
    }
}
