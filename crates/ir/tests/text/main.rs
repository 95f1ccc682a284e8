//! Tests that are IR text. Each case of a file starts with `; case`, after a blank line.
//!
//! A case under `prepare/` is a shader, then `; becomes` and what it is once prepared for subgroups of four. One under
//! `verify/` has a line `; error: MESSAGE`, and may be a bare body for `@main`.

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use spirkit_ir::{parse, prepare};

type Check = fn(&str) -> Result<(), Failed>;

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for (folder, check) in [("prepare", becomes as Check), ("verify", is_refused)] {
        let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/text").join(folder)).unwrap();
        for path in files.map(|entry| entry.unwrap().path()) {
            for (index, case) in std::fs::read_to_string(&path).unwrap().split("\n\n; case").enumerate() {
                let (name, case) =
                    (format!("{folder}/{}:{index}", path.file_name().unwrap().display()), format!(";{case}"));
                trials.push(Trial::test(name, move || check(&case)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn becomes(case: &str) -> Result<(), Failed> {
    let (before, after) = case.split_once("; becomes\n").ok_or("no `; becomes`")?;
    let mut shader = parse(before)?;
    prepare(&mut shader, 4)?;
    let actual = shader.to_string();
    if actual.trim() == after.trim() { Ok(()) } else { Err(format!("it became\n{actual}").into()) }
}

fn is_refused(case: &str) -> Result<(), Failed> {
    let expected = case.lines().find_map(|line| line.strip_prefix("; error: ")).ok_or("no `; error:`")?;
    let text = match case.contains("\nir 1\n") {
        true => case.to_owned(),
        false => format!("ir 1\nfunction @main() {{\n{case}\n}}\nentry @main \"main\""),
    };
    let error = parse(&text).and_then(|mut shader| prepare(&mut shader, 4)).err().ok_or("it was accepted")?;
    if error.message == expected { Ok(()) } else { Err(error.message.into()) }
}
