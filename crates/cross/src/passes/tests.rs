//! Each file in `tests/passes` is IR text, a line `; PASS gives`, and what the pass makes of it.
//!
//! A language's name stands for all of its passes, and gives source text. `BLESS=1` rewrites what is expected.

use std::fs;
use std::path::Path;

use spirkit_ir::{Scope, with_stack};

use super::*;
use crate::refusal::Warnings;
use crate::target::Context;
use crate::{Language, Options};

fn translate(shader: &mut Shader, language: Language) -> Result<String> {
    let (options, mut program) = (Options::new(language), linking::Program::default());
    Ok(crate::write(shader, &mut Context::new(None, &options, &mut program))?.source)
}

fn apply(pass: &str, shader: &mut Shader) -> Result<String> {
    if let Ok(language) = pass.parse() {
        return translate(shader, language);
    }
    let declarations = initializers::Declarations { zeroes_workgroup_memory: false, has_short_zeros: false };
    let summaries = Summaries::new(shader);
    match pass {
        "barriers" => shader.pass(|shader| barriers::run(shader, Scope::Workgroup, &mut Warnings::default())),
        "calls" => shader.pass(calls::run),
        "choices" => shader.pass_each(choices::run),
        "composites" => shader.pass_each(composites::run),
        "exits" => shader.pass_each(exits::run),
        "fall_through" => shader.pass_each(|editor| fall_through::run(editor, false)),
        "gather" => shader.pass_each(constructors::gather),
        "guards" => shader.pass_each(guards::run),
        "initializers" => shader.pass(|shader| initializers::run(shader, declarations)),
        "interface" => shader.pass(interface::run),
        "join_copies" => shader.pass_each(|editor| stores::join_copies(editor, false)),
        "results" => shader.pass_each(results::run),
        "temporaries" => shader.pass_each(temporaries::run),
        "variables" => shader.pass_each(|editor| variables::run(editor, &summaries, Choice::Lazy)),
        "wrappers" => shader.pass_each(wrappers::run),
        _ => panic!("no pass is called {pass}"),
    }?;
    dead_code::run(shader);
    Ok(shader.to_string())
}

#[test]
fn before_and_after() {
    let mut failures = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let (before, expected) = text.split_once(" gives\n").unwrap();
        let pass = before.rsplit_once("; ").unwrap().1;
        let mut shader = match spirkit_ir::parse(before) {
            Ok(shader) => shader,
            Err(error) => {
                failures.push(format!("{}: {error:?}", path.display()));
                continue;
            }
        };
        let actual = apply(pass, &mut shader).unwrap_or_else(|refusal| format!("refused: {}\n", refusal.what));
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
        let source = translate(&mut shader.clone(), language).unwrap();
        assert_eq!(source.matches("switch").count(), LEVELS / 3, "{language}");
    }
}
