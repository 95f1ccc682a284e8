//! Tests that are IR text. Each case of a file starts with `; case`, after a blank line.
//!
//! A case under `prepare/` is a shader, then `; becomes` and what it is once prepared for subgroups of four. One under
//! `verify/` has a line `; error: MESSAGE`, and may be a bare body for `@main`.
//!
//! A file under `lift/` is one module in assembly, then `; becomes` and the shader or the error that it lifts to. A line
//! `; with: WORDS` sets options: `symbolic`, `carry`, `variables` and `ID=VALUE`. One under `optimize/` is a shader,
//! then what the optimiser makes of it, with `size` as its one option. `BLESS=1` rewrites what follows `; becomes` in both.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use spirkit_ir::optimize::{Constraints, Goal, optimize};
use spirkit_ir::{LiftOptions, Specialization, lift, parse, prepare};

type Turn = fn(&str) -> Result<String, Failed>;
type Check = fn(&str) -> Result<(), Failed>;

fn main() -> ExitCode {
    let mut trials = Vec::new();
    for (folder, check) in [("prepare", becomes as Check), ("verify", is_refused)] {
        for path in files(folder) {
            for (index, case) in std::fs::read_to_string(&path).unwrap().split("\n\n; case").enumerate() {
                let (name, case) =
                    (format!("{folder}/{}:{index}", path.file_name().unwrap().display()), format!(";{case}"));
                trials.push(Trial::test(name, move || check(&case)));
            }
        }
    }
    for (folder, turn) in [("lift", lifted as Turn), ("optimize", optimized)] {
        for path in files(folder) {
            let name = format!("{folder}/{}", path.file_name().unwrap().display());
            trials.push(Trial::test(name, move || turns_into(&path, turn)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn files(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/text").join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path())
}

/// Holds what follows a file's `; becomes` to what `turn` makes of the text before it.
fn turns_into(path: &Path, turn: Turn) -> Result<(), Failed> {
    let text = std::fs::read_to_string(path)?;
    let (before, after) = text.split_once("; becomes\n").ok_or("no `; becomes`")?;
    let actual = turn(before)?;
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, format!("{before}; becomes\n{actual}"))?;
    } else if actual != after {
        return Err(format!("it became\n{actual}").into());
    }
    Ok(())
}

fn settings(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.strip_prefix("; with: ")).flat_map(str::split_whitespace)
}

fn lifted(assembly: &str) -> Result<String, Failed> {
    let module = spirkit_text::assemble(assembly, &Default::default())?.into_module()?;
    let has = |word| settings(assembly).any(|setting| setting == word);
    let values = settings(assembly).filter_map(|setting| setting.split_once('='));
    let values = values.map(|(id, value)| (id.parse().unwrap(), value.parse().unwrap()));
    let options = LiftOptions {
        entry: None,
        stage: None,
        specialization: if has("symbolic") { Specialization::Keep } else { Specialization::Fold(values.collect()) },
        carry_unknown: has("carry"),
        debug_variables: has("variables"),
        debug_results: has("results"),
    };
    let text = match lift(&module, &options) {
        Ok(shader) => shader.to_string(),
        Err(error) => return Ok(format!("{error}\n")),
    };
    let without_lines = text.lines().filter(|line| !line.trim_start().starts_with(';'));
    assert!(without_lines.eq(parse(&text)?.to_string().lines()), "the text does not read back:\n{text}");
    Ok(text)
}

fn optimized(text: &str) -> Result<String, Failed> {
    let mut shader = parse(text)?;
    let goal = if settings(text).any(|setting| setting == "size") { Goal::Size } else { Goal::Speed };
    optimize(&mut shader, goal, &Constraints::default());
    spirkit_ir::verify(&shader)?;
    Ok(shader.to_string())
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
