//! Makes a compiled module's debug information name the user's file, count its lines and hold its text.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use spirkit_spirv::{Id, Inst, Module, Op, binary, limits};

use crate::{Source, scratch};

/// The most text in one `OpSource`, after its opcode, three operands and terminator.
const MAX_TEXT_BYTES: usize = (limits::MAX_INSTRUCTION_WORDS - 5) * 4;

/// The number of `DebugSource` in each set of debug information.
const DEBUG_SOURCE: u32 = 35;

/// What slangc and glslang call the array in a structured buffer, for which the source has no name.
const INVENTED_MEMBERS: [&str; 2] = ["__member0", "@data"];

/// The words of `module`, with `source` in the place of the copy that the compiler saw.
pub fn point_at(source: &Source<'_>, module: &Module) -> Vec<u32> {
    let names_copy = |inst: &Inst<'_>| inst.op() == Op::String && scratch::is_input(&inst.string(0));
    let copies: Vec<Id> = module.globals().filter(names_copy).filter_map(Inst::result).collect();
    let language = module.globals().find(|inst| inst.op() == Op::Source).map_or(&[0, 0][..], |inst| &inst.args()[..2]);
    let lines_before = source.lines_before();
    let mut words = module.words()[..binary::HEADER_WORDS].to_vec();
    let mut in_copys_text = false;
    for inst in module.instructions() {
        in_copys_text = match inst.op() {
            Op::Source => copies.contains(&inst.id(2)),
            op => in_copys_text && op == Op::SourceContinued,
        };
        match (inst.op(), inst.result()) {
            _ if in_copys_text => {}
            (Op::MemberName, _) if INVENTED_MEMBERS.contains(&inst.string(2).as_str()) => {}
            (Op::String, Some(id)) if copies.contains(&id) => {
                push_with_string(&mut words, Op::String, &[id.0], &source.path.to_string_lossy());
                if id == copies[0] {
                    let text = "\n".repeat(lines_before) + &source.text().replace('\0', " ");
                    push_source(&mut words, &[language, &[id.0]].concat(), &text);
                }
            }
            (Op::Line, _) if copies.contains(&inst.id(0)) => {
                let line = if inst.literal(1) == 0 { 0 } else { inst.literal(1).saturating_add(lines_before as u32) };
                words.extend([inst.words()[0], copies[0].0, line, inst.literal(2)]);
            }
            _ => words.extend(inst.words()),
        }
    }
    words
}

/// The files that a compiled module's debug information names, its own source among them.
pub fn named_files(module: &Module) -> Vec<PathBuf> {
    let file = |inst: Inst<'_>| match inst.op() {
        Op::Source if inst.operand_count() > 2 => Some(inst.id(2)),
        Op::Line => Some(inst.id(0)),
        Op::ExtInst if inst.literal(1) == DEBUG_SOURCE && is_debug_info(module, inst.id(0)) => Some(inst.id(2)),
        _ => None,
    };
    let files: BTreeSet<Id> = module.instructions().filter_map(file).collect();
    files.into_iter().filter_map(|id| module.def(id)).map(|name| name.string(0).into()).collect()
}

/// The words of a compiled module without its source's text, paths and lines, or the compiler's flags. Names stay.
pub fn without_source(module: &Module) -> Vec<u32> {
    let is_kept = |inst: &Inst<'_>| match (inst.op(), inst.result()) {
        (Op::Line | Op::NoLine | Op::SourceContinued | Op::ModuleProcessed, _) => false,
        (Op::ExtInstImport, Some(set)) => !is_debug_info(module, set),
        (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _) => !is_debug_info(module, inst.id(0)),
        _ => true,
    };
    let kept = module.instructions().filter(is_kept);
    // Such as the formats of `debugPrintf`.
    let needed_strings: HashSet<Id> =
        kept.clone().filter(|inst| inst.op() != Op::Source).flat_map(|inst| inst.ids_from(0)).collect();
    let mut words = module.words()[..binary::HEADER_WORDS].to_vec();
    let mut has_language = false;
    for inst in kept {
        match (inst.op(), inst.result()) {
            (Op::String, Some(id)) if !needed_strings.contains(&id) => {}
            (Op::Source, _) if has_language => {}
            (Op::Source, _) => {
                binary::push_instruction(&mut words, Op::Source, &inst.args()[..2]);
                has_language = true;
            }
            _ => words.extend(inst.words()),
        }
    }
    words
}

fn is_debug_info(module: &Module, set: Id) -> bool {
    module.def(set).is_some_and(|import| import.string(0).contains("DebugInfo"))
}

fn push_source(words: &mut Vec<u32>, operands: &[u32], mut text: &str) {
    let mut head = (Op::Source, operands);
    while head.0 == Op::Source || !text.is_empty() {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(MAX_TEXT_BYTES));
        push_with_string(words, head.0, head.1, piece);
        head = (Op::SourceContinued, &[]);
    }
}

fn push_with_string(words: &mut Vec<u32>, op: Op, operands: &[u32], string: &str) {
    let mut operands = operands.to_vec();
    binary::push_string(&mut operands, string.as_bytes());
    binary::push_instruction(words, op, &operands);
}
