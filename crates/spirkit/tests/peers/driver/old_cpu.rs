//! On a CPU without AVX2, which `qemu-x86_64` stands in for, the interpreter takes over and says so once.

#![cfg(target_arch = "x86_64")]

use std::process::Command;

use super::checking::overrun;
use super::{IN_PROGRAM, Ran, SPIRKIT, as_program, spirkit};

const OLD_CPU: [&str; 3] = ["qemu-x86_64", "-cpu", "Nehalem"];
const SAXPY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.wgsl");

#[track_caller]
fn expect_one_note(ran: &Ran) {
    assert_eq!(ran.said.matches("interpreter runs").count(), 1, "{}", ran.said);
}

#[test]
fn in_the_command() {
    let mut command = Command::new(OLD_CPU[0]);
    command.args(&OLD_CPU[1..]).args([SPIRKIT, "run", SAXPY, "--in=a=2", "--in=x=iota:3", "--in=y=[1,1,1]"]);
    expect_one_note(Ran::of(command.arg("--compare=jit")).expect(0, &["y: array<f32, 3> = [1.0, 3.0, 5.0]\n"]));
}

/// The program has two pipelines, and checks their results itself.
#[test]
fn in_the_driver() {
    let program = as_program(overrun);
    let mut command = spirkit(&["exec", "--"]);
    expect_one_note(Ran::of(command.args(OLD_CPU).args(program).env(IN_PROGRAM, "1")).expect(0, &[]));
}

#[test]
fn in_the_library() {
    if std::env::var_os(IN_PROGRAM).is_some() {
        let run = spirkit::Run::open(SAXPY).unwrap().input("a", &[2]).input("x", &[1, 2]).input("y", &[1, 1]);
        let output = run.run().unwrap();
        assert_eq!(output.get::<f32>("y").unwrap(), [3.0, 5.0]);
        return println!("{:?}", output.diagnostics());
    }
    let mut command = Command::new(OLD_CPU[0]);
    command.args(&OLD_CPU[1..]).args(as_program(|_| {})).env(IN_PROGRAM, "1");
    expect_one_note(Ran::of(&mut command).expect(0, &[]));
}
