//! `as` and `dis` against SPIRV-Tools, on what the corpus lacks: every flag, and numbers of every kind.

use std::io::{Seek, Write};
use std::process::Command;

const SAMPLE: &[u8] = include_bytes!("../../../text/tests/text/sample.spvasm");

fn output(mut command: Command, flags: &[&str], input: &[u8]) -> Vec<u8> {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
    let done = command.args(["-", "-o", "-"]).args(flags).stdin(stdin).output().expect("SPIRV-Tools is on the path");
    assert!(done.status.success(), "{command:?}: {}", String::from_utf8_lossy(&done.stderr));
    done.stdout
}

/// Checks that both tools give the same, and returns it.
fn agreed(tool: &str, flags: &[&str], input: &[u8]) -> Vec<u8> {
    let mut spirkit = Command::new(env!("CARGO_BIN_EXE_spirkit"));
    spirkit.arg(tool);
    let (mut ours, theirs) =
        (output(spirkit, flags, input), output(Command::new(format!("spirv-{tool}")), flags, input));
    if tool == "as" {
        let generator = 8..12;
        ours[generator.clone()].copy_from_slice(&theirs[generator]);
    }
    assert!(ours == theirs, "{tool} {flags:?} differs");
    theirs
}

#[test]
fn every_combination_of_flags() {
    let flags = [
        "--no-header",
        "--no-indent",
        "--raw-id",
        "--comment",
        "--offsets",
        "--color",
        "--nested-indent",
        "--reorder-blocks",
    ];
    agreed("as", &["--preserve-numeric-ids", "--target-env", "vulkan1.2"], SAMPLE);
    let binary = agreed("as", &[], SAMPLE);
    for set in 0..1 << flags.len() {
        let chosen: Vec<_> = flags.iter().enumerate().filter(|(bit, _)| set >> bit & 1 == 1).map(|it| *it.1).collect();
        agreed("dis", &chosen, &binary);
    }
}

#[test]
fn numbers_of_every_type() {
    let floats = [(8, "Float8E4M3EXT"), (8, "Float8E5M2EXT"), (16, "BFloat16KHR"), (16, ""), (32, ""), (64, "")];
    let types = floats.map(|(width, encoding)| (width, format!("OpTypeFloat {width} {encoding}")));
    let integers = [32, 64].map(|width| (width, format!("OpTypeInt {width} 1")));
    for (width, ty) in types.into_iter().chain(integers) {
        let constants = (0..2000u64).map(|n| {
            let bits = n.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - width);
            let high = if width == 64 { format!("!{}", bits >> 32) } else { String::new() };
            format!("%c{n} = OpConstant %t !{} {high}\n", bits as u32)
        });
        let binary = agreed("as", &[], format!("%t = {ty}\n{}", constants.collect::<String>()).as_bytes());
        assert!(agreed("as", &[], &agreed("dis", &[], &binary)) == binary, "{ty} does not read back");
    }
}
