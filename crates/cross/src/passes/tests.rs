//! Each file in `tests/passes` is IR text, a line `; PASS for LANGUAGE gives`, and what the pass makes of it.
//!
//! The pass `everything` gives source text. `BLESS=1` rewrites what is expected.

use std::fs;
use std::path::Path;

use super::*;
use crate::Options;

fn apply(pass: &str, mut program: Program) -> Result<String> {
    let program = &mut program;
    match pass {
        "calls" => calls::run(program)?,
        "parameters" => parameters::run(program)?,
        "memory" => memory::run(program)?,
        "composites" => each_function(program, composites::run)?,
        "fall_through" => each_function(program, fall_through::run)?,
        "operations" => each_function(program, operations::run)?,
        "signedness" => each_function(program, signedness::run)?,
        "guards" => each_function(program, guards::run)?,
        "variables" => each_function(program, variables::run)?,
        "exits" => each_function(program, exits::run)?,
        "everything" => return Ok(crate::attempt(program.shader.clone(), &program.options, Unused::Keep)?.source),
        _ => panic!("no pass is called {pass}"),
    }
    dead_code::run(program)?;
    Ok(program.shader.to_string())
}

#[test]
fn before_and_after() {
    let mut failures = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let (before, expected) = text.split_once(" gives\n").unwrap();
        let (pass, language) = before.rsplit_once("; ").unwrap().1.split_once(" for ").unwrap();
        let shader = spirkit_ir::parse(before).unwrap_or_else(|error| panic!("{}: {error:?}", path.display()));
        let program = Program::new(shader, &Options::new(language.parse().unwrap()));
        let actual = apply(pass, program).unwrap_or_else(|refusal| format!("refused: {}\n", refusal.what));
        if std::env::var_os("BLESS").is_some() {
            fs::write(&path, format!("{before} gives\n{actual}")).unwrap();
        } else if actual != expected {
            failures.push(format!("{} gives\n{actual}", path.display()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
