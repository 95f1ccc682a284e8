//! On a CPU without AVX2, which `qemu-x86_64` stands in for, the interpreter takes over.

#![cfg(target_arch = "x86_64")]

use std::process::Command;

#[test]
fn the_interpreter_takes_over_and_says_so_once() {
    let output = Command::new("qemu-x86_64")
        .args(["-cpu", "Nehalem", env!("CARGO_BIN_EXE_spirkit"), "run"])
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/saxpy.wgsl"))
        .args(["--in", "a=2", "--in", "x=iota:3", "--in", "y=[1,1,1]", "--compare", "jit"])
        .output()
        .expect("qemu-x86_64 is on the PATH");
    assert!(output.status.success(), "{output:?}");
    assert!(output.stdout.starts_with(b"y: array<f32, 3> = [1.0, 3.0, 5.0]\n"), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("interpreter runs instead").count(), 1);
}
