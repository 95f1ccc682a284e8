//! Makes a compiled module's debug information name the user's file, count its lines and hold its text.

use spirkit_spirv::{Id, Inst, Module, Op, binary, limits};

use crate::{Source, tool};

/// The most text in one `OpSource`, after its opcode, three operands and terminator.
const MAX_TEXT_BYTES: usize = (limits::MAX_INSTRUCTION_WORDS - 5) * 4;

/// What slangc and glslang call the array in a structured buffer, for which the source has no name.
const INVENTED_MEMBERS: [&str; 2] = ["__member0", "@data"];

/// The words of `module`, with `source` in the place of the copy that the compiler saw.
pub fn point_at(source: &Source<'_>, module: &Module) -> Vec<u32> {
    let names_copy = |inst: &Inst<'_>| inst.op() == Op::String && tool::is_input(&inst.string(0));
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
                let line = inst.literal(1).saturating_add(lines_before as u32);
                words.extend([inst.words()[0], copies[0].0, line, inst.literal(2)]);
            }
            _ => words.extend(inst.words()),
        }
    }
    words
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
