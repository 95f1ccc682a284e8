//! Each file in `tests/passes` is IR text, a line `; PASS for LANGUAGE gives`, and what the pass makes of it.
//!
//! The pass `everything` gives source text. `BLESS=1` rewrites what is expected.

use std::fs;
use std::path::Path;

use spirkit_ir::with_stack;

use super::*;
use crate::Options;

fn apply(pass: &str, mut program: Program) -> Result<String> {
    let program = &mut program;
    match pass {
        "atomics" => each_function(program, atomics::run)?,
        "barriers" => barriers::run(program)?,
        "calls" => calls::run(program)?,
        "choices" => each_function(program, choices::run)?,
        "composites" => each_function(program, composites::run)?,
        "exits" => each_function(program, exits::run)?,
        "fall_through" => each_function(program, fall_through::run)?,
        "gather" => each_function(program, constructors::gather)?,
        "guards" => each_function(program, guards::run)?,
        "initializers" => initializers::run(program)?,
        "interface" => interface::run(program)?,
        "join_copies" => each_function(program, stores::join_copies)?,
        "memory" => memory::run(program)?,
        "operations" => each_function(program, operations::run)?,
        "parameters" => parameters::run(program)?,
        "results" => each_function(program, results::run)?,
        "runtime_values" => each_function(program, runtime_values::run)?,
        "signedness" => each_function(program, signedness::run)?,
        "temporaries" => each_function(program, temporaries::run)?,
        "variables" => {
            let summaries = Summaries::new(program);
            each_function(program, |editor| variables::run(editor, &summaries))?
        }
        "wrappers" => each_function(program, wrappers::run)?,
        "everything" => {
            run(program, Unused::Keep)?;
            return Ok(crate::print::run(program)?.source);
        }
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
        let shader = match spirkit_ir::parse(before) {
            Ok(shader) => shader,
            Err(error) => {
                failures.push(format!("{}: {error:?}", path.display()));
                continue;
            }
        };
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

/// The passes and printers recurse, and must fit in the stack that each level of nesting is given.
#[test]
fn deep_nesting() {
    const LEVELS: usize = 255;
    let mut body = String::from("Store(@g, 1:u32)\n");
    for level in 0..LEVELS {
        let test = format!("%a{level}: u32 = Load(@g) %b{level}: bool = IEqual(%a{level}, {level}:u32)");
        let exit = format!("exit ^{level}()");
        body = match level % 3 {
            0 => format!("{test} If ^{level}(%b{level}) {{ {body} {exit} }} else {{ {exit} }}\n"),
            1 => format!("{test} Switch ^{level}(%a{level}) case(1) {{ {body} {exit} }} case(default) {{ {exit} }}\n"),
            _ => {
                let leave = format!("{test} If ^x{level}(%b{level}) {{ {exit} }} else {{ exit ^x{level}() }}");
                format!("Loop ^{level}() {{ {body} {leave} continue ^{level}() }} continuing {{ repeat ^{level}() }}\n")
            }
        };
    }
    let text = format!("ir 1 global @g: ptr<Private, u32> function @main() {{ {body} return() }} entry @main \"main\"");
    let shader = with_stack(LEVELS, || spirkit_ir::parse(&text)).unwrap();
    for language in [Language::Glsl, Language::Hlsl, Language::Msl, Language::Wgsl] {
        let program = Program::new(shader.clone(), &Options::new(language));
        let source = with_stack(shader.nesting(), || apply("everything", program)).unwrap();
        assert_eq!(source.matches("switch").count(), LEVELS / 3, "{language}");
    }
}
