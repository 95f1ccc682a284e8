//! The verdicts of `cross --verify`, on translations that a stand-in for glslang gets wrong on purpose.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

const HEAD: &str = "#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint last; uint hits; uint words[8]; float numbers[8]; };
layout(binding = 1) uniform Params { uint mode; };
void add(inout uint total, uint value) { total += value; }
void main() {
    uint i = gl_LocalInvocationIndex;
";

/// The exit status and the verdict, where the translation is compiled with `wrong` in the place of 777.
fn verify(body: &str, wrong: &str, flags: &str) -> (i32, String) {
    let folder = tempfile::tempdir().unwrap();
    let spirkit = |arguments: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
        command.args(arguments.split_whitespace()).current_dir(&folder);
        command
    };
    fs::write(folder.path().join("a.comp"), format!("{HEAD}{body}\n}}")).unwrap();
    assert!(spirkit("as a.comp -g -o a.spv").status().unwrap().success(), "{body}");

    let (compiler, path) = (folder.path().join("glslang"), std::env::var("PATH").unwrap());
    let edit = format!("for file; do case $file in *.glsl) sed -i 's/777/{wrong}/' \"$file\";; esac; done");
    fs::write(&compiler, format!("#!/bin/sh\nPATH='{path}'\n{edit}\nexec glslang \"$@\"")).unwrap();
    fs::set_permissions(&compiler, PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = spirkit(&format!("cross a.spv --to glsl --verify -o out.glsl {flags}"));
    let output = command.env("PATH", folder.path()).output().unwrap();
    assert_eq!(folder.path().join("out.glsl").exists(), output.status.success());
    let said = String::from_utf8(output.stderr).unwrap();
    (output.status.code().unwrap(), said.split(['[', ']']).nth(1).unwrap_or(&said).to_owned())
}

#[test]
fn verified_means_that_something_was_written_and_agrees() {
    let guarded = "if (mode != 100u) return; words[i] = 777u;";
    assert_eq!(verify(guarded, "778", ""), (0, "unverified".into()));
    assert_eq!(verify(guarded, "778", "--in mode=100"), (1, "differs".into()));
    assert_eq!(verify(guarded, "777", "--in mode=100"), (0, "verified".into()));
    assert_eq!(verify("numbers[i] = numbers[i] * 777.0 * 1e-12;", "900", ""), (1, "differs".into()));
}

#[test]
fn a_fault_excuses_only_what_it_reaches() {
    for (body, verdict) in [
        ("words[i] = 777u; last = 1u;", (1, "differs")),
        ("words[i] = 777u; last = i;", (1, "differs")),
        ("if (atomicAdd(last, 1u) == 3u) hits = 1u; words[i] = 777u;", (1, "differs")),
        ("words[i] = 777u; numbers[i] = pow(-numbers[i], 0.5);", (1, "differs")),
        ("last = i; words[i] = last + 777u;", (0, "undefined")),
        ("uint sum = 777u; add(sum, atomicAdd(last, 1u)); words[i] = sum;", (0, "undefined")),
        ("if (atomicAdd(last, 1u) == 3u) return; words[i] = 777u;", (0, "undefined")),
    ] {
        assert_eq!(verify(body, "778", ""), (verdict.0, verdict.1.into()), "{body}");
    }
}

#[test]
fn a_translation_that_the_device_refuses_is_rejected() {
    let huge = "uint pile[777]; pile[i] = i; words[i] = pile[i];";
    assert_eq!(verify(huge, "500000000", ""), (1, "rejected".into()));
}
