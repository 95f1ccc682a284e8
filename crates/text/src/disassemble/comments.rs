//! Section headings, and the aligned comments at the ends of lines.

use std::io::Write;

use hashbrown::HashMap;
use spirkit_spirv::{Class, Id, Inst, Op};

use super::{Color, Disassembler};

/// What earlier instructions leave for the comments on later ones.
#[derive(Default)]
pub struct Comments {
    headings_done: Vec<&'static str>,
    decorations: HashMap<Id, Vec<u8>>,
    /// The column of the previous line's comment, which a run of comments keeps.
    column: usize,
}

const FIRST_COLUMN: usize = 52;
const LAST_KEPT_COLUMN: usize = 256;

impl Comments {
    /// Writes the heading of the section or function that `inst` opens, if any.
    pub fn heading(&mut self, printer: &Disassembler<'_>, out: &mut Vec<u8>, inst: Inst<'_>) {
        let heading = match inst.op() {
            Op::Function => "Function ",
            Op::DecorationGroup => return,
            op if op.class() == Class::Annotation => "Annotations",
            op if op.class() == Class::Debug => "Debug Information",
            op if op.is_type() => "Types, variables and constants",
            _ => return,
        };
        let is_function = inst.op() == Op::Function;
        if !is_function {
            if self.headings_done.contains(&heading) {
                return;
            }
            self.headings_done.push(heading);
        }
        let gap = if is_function && printer.options.nested_indent { "\n\n" } else { "\n" };
        _ = write!(out, "{gap}{:1$}; {heading}", "", printer.indent());
        if is_function {
            printer.names.write(out, inst.result().unwrap_or_default());
        }
        out.push(b'\n');
    }

    /// Writes the comment on `inst`, whose text is `out[start..]`.
    pub fn trailing(&mut self, printer: &Disassembler<'_>, out: &mut Vec<u8>, start: usize, inst: Inst<'_>) {
        let mut parts = Vec::new();
        if printer.options.offsets {
            let mut offset = Vec::new();
            printer.colored(&mut offset, Color::Grey, |out| _ = write!(out, "{:#010x}", inst.word_offset() * 4));
            parts.push(offset);
        }
        if printer.options.comments {
            match inst.op() {
                Op::Name => parts.push(format!("id {}", inst.id(0)).into_bytes()),
                Op::Decorate => self.remember_decoration(printer, inst),
                _ => {
                    let decorations = inst.result().and_then(|id| self.decorations.remove(&id));
                    parts.extend(decorations.map(|text| text.trim_ascii_start().to_vec()));
                }
            }
        }
        if parts.is_empty() {
            self.column = 0;
            return;
        }
        let width = visible_width(&out[start..]);
        let column = (width + 2).max(self.column).max(FIRST_COLUMN).next_multiple_of(4);
        self.column = column.min(LAST_KEPT_COLUMN);
        out.resize(out.len() + column - width, b' ');
        out.extend(b"; ");
        out.extend(parts.join(&b", "[..]));
    }

    fn remember_decoration(&mut self, printer: &Disassembler<'_>, inst: Inst<'_>) {
        let text = self.decorations.entry(inst.id(0)).or_default();
        for (index, operand) in inst.operands().skip(1).enumerate() {
            if index == 0 && !text.is_empty() {
                text.push(b',');
            }
            printer.operand(text, inst, operand);
        }
    }
}

/// The length in bytes, without colour sequences.
fn visible_width(line: &[u8]) -> usize {
    let mut pieces = line.split(|&byte| byte == 0x1b);
    let plain = pieces.next().map_or(0, <[u8]>::len);
    plain + pieces.map(|piece| piece.iter().skip_while(|&&byte| byte != b'm').skip(1).count()).sum::<usize>()
}
