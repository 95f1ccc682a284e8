//! The disassembler, whose text matches that of SPIRV-Tools.

mod blocks;
mod comments;
mod names;

use std::io::{self, Write};
use std::sync::mpsc;
use std::{mem, thread};

use spirkit_spirv::grammar::{self, Category};
use spirkit_spirv::{ExtSet, Id, Inst, InstIndex, Module, Op, Operand, OperandKind, binary};

use crate::{harmless, number};
use blocks::Run;
use comments::Comments;
use names::Names;

/// The column of opcodes.
const INDENT: usize = 15;

/// Output is handed on in pieces of this size, which stay in the cache.
pub(crate) const CHUNK_BYTES: usize = 1 << 16;

/// From this size on, a second thread saves more than it costs.
const LARGE_MODULE_WORDS: usize = 1 << 16;

/// How to disassemble. The default is that of `spirv-dis`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DisassembleOptions {
    /// Start with the header, as comments.
    pub header: bool,
    /// Line the opcodes up.
    pub indent: bool,
    /// Name ids after their `OpName`, type or value.
    pub friendly_names: bool,
    /// Add section headings, and each id's decorations beside its definition.
    pub comments: bool,
    /// Show each instruction's offset in bytes.
    pub offsets: bool,
    /// Use ANSI colours.
    pub color: bool,
    /// Show the control characters in strings as symbols, for a terminal. Such text does not assemble back.
    pub harmless_strings: bool,
    /// Indent blocks by their nesting.
    pub nested_indent: bool,
    /// Print blocks in the order of their structured control flow.
    pub reorder_blocks: bool,
}

impl Default for DisassembleOptions {
    fn default() -> Self {
        Self {
            header: true,
            indent: true,
            friendly_names: true,
            comments: false,
            offsets: false,
            color: false,
            harmless_strings: false,
            nested_indent: false,
            reorder_blocks: false,
        }
    }
}

/// The module as assembly.
///
/// Bytes of its strings that are not UTF-8 become U+FFFD; [`Disassembler::write_to`] keeps them.
pub fn disassemble(module: &Module, options: &DisassembleOptions) -> String {
    let mut text = Vec::new();
    _ = Disassembler::new(module, options).write_to(&mut text);
    into_string(text)
}

pub(crate) fn into_string(text: Vec<u8>) -> String {
    String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

#[derive(Clone, Copy)]
enum Color {
    Grey,
    Red,
    Green,
    Yellow,
    Blue,
}

const RESET: &[u8] = b"\x1b[0m";

/// Prints a module, whole or an instruction at a time.
pub struct Disassembler<'m> {
    module: &'m Module,
    options: DisassembleOptions,
    names: Names,
}

impl<'m> Disassembler<'m> {
    /// The number of lines in the header.
    pub const HEADER_LINES: usize = 5;

    /// Chooses the names of the module's ids.
    pub fn new(module: &'m Module, options: &DisassembleOptions) -> Self {
        let names = if options.friendly_names { Names::friendly(module) } else { Names::none() };
        Self { module, options: *options, names }
    }

    /// How `id` is spelled, such as `%v4float`.
    pub fn name(&self, id: Id) -> String {
        let mut name = vec![b'%'];
        self.names.write(&mut name, id);
        into_string(name)
    }

    /// One instruction, without comments or a line break.
    pub fn instruction(&self, index: InstIndex) -> String {
        let mut line = Vec::new();
        self.line(&mut line, self.module.inst(index), 0);
        into_string(line)
    }

    /// Writes the whole module. It buffers its output.
    pub fn write_to(&self, sink: &mut dyn Write) -> io::Result<()> {
        if self.module.words().len() < LARGE_MODULE_WORDS {
            return self.print(|chunk| sink.write_all(chunk));
        }
        // To write a file takes about as long as to make its text, so one thread does each.
        thread::scope(|scope| {
            let (sender, chunks) = mpsc::sync_channel(8);
            let print =
                move || self.print(|chunk| sender.send(mem::replace(chunk, new_chunk())).map_err(io::Error::other));
            match thread::Builder::new().spawn_scoped(scope, print) {
                Ok(_) => chunks.into_iter().try_for_each(|chunk| sink.write_all(&chunk)),
                Err(_) => self.print(|chunk| sink.write_all(chunk)),
            }
        })
    }

    fn print(&self, mut hand_on: impl FnMut(&mut Vec<u8>) -> io::Result<()>) -> io::Result<()> {
        let DisassembleOptions { header, comments, offsets, nested_indent, reorder_blocks, .. } = self.options;
        let mut out = new_chunk();
        if header {
            self.header(&mut out)?;
        }
        let runs = if nested_indent || reorder_blocks {
            blocks::runs(self.module, reorder_blocks)
        } else {
            vec![Run { instructions: 0..self.module.instructions().len() as u32, level: None }]
        };
        let mut notes = Comments::default();
        for Run { instructions, level } in runs {
            let level = if nested_indent { level } else { None };
            for inst in instructions.map(|index| self.module.inst(InstIndex(index))) {
                if inst.is_unknown() {
                    self.unknown(&mut out, inst)?;
                    continue;
                }
                if comments {
                    notes.heading(self, &mut out, inst);
                }
                let is_label = inst.op() == Op::Label;
                if is_label && nested_indent {
                    out.push(b'\n');
                }
                let start = out.len();
                self.line(&mut out, inst, level.map_or(0, |level| 2 * (level + usize::from(!is_label))));
                if comments || offsets {
                    notes.trailing(self, &mut out, start, inst);
                }
                out.push(b'\n');
                if out.len() >= CHUNK_BYTES {
                    hand_on(&mut out)?;
                    out.clear();
                }
            }
        }
        hand_on(&mut out)
    }

    fn header(&self, out: &mut Vec<u8>) -> io::Result<()> {
        let module = self.module;
        let (tool, tool_version) = ((module.generator() >> 16) as u16, module.generator() as u16);
        let tool = grammar::generator_name(tool).map_or_else(|| format!("Unknown({tool})"), str::to_owned);
        writeln!(out, "; SPIR-V\n; Version: {}\n; Generator: {tool}; {tool_version}", module.version())?;
        writeln!(out, "; Bound: {}\n; Schema: {}", module.bound(), module.schema())
    }

    fn indent(&self) -> usize {
        if self.options.indent { INDENT } else { 0 }
    }

    fn unknown(&self, out: &mut Vec<u8>, inst: Inst<'_>) -> io::Result<()> {
        write!(out, "{:1$}OpUnknown({2}, {3})", "", self.indent(), inst.op().0, inst.words().len())?;
        inst.words()[1..].iter().try_for_each(|word| write!(out, " {word}"))?;
        writeln!(out, "  ; note: ID bound may be incorrect after reassembly")
    }

    #[inline]
    fn line(&self, out: &mut Vec<u8>, inst: Inst<'_>, nesting: usize) {
        match inst.result() {
            Some(id) => {
                self.start(out, Color::Blue);
                pad(out, self.indent().saturating_sub(self.names.width(id) + "% = ".len()));
                self.id(out, id);
                self.reset(out);
                out.extend_from_slice(b" = ");
            }
            None => pad(out, self.indent()),
        }
        if nesting > 0 {
            out.resize(out.len() + nesting, b' ');
        }
        out.extend_from_slice(inst.op().name().as_bytes());
        if let Some(ty) = inst.result_type() {
            self.id_operand(out, ty);
        }
        for operand in inst.operands() {
            self.operand(out, inst, operand);
        }
    }

    #[inline(always)]
    fn id(&self, out: &mut Vec<u8>, id: Id) {
        out.push(b'%');
        self.names.write(out, id);
    }

    /// With the space before it.
    #[inline(always)]
    fn operand(&self, out: &mut Vec<u8>, inst: Inst<'_>, operand: Operand<'_>) {
        match operand.id() {
            Some(id) => self.id_operand(out, id),
            None => self.other_operand(out, inst, operand),
        }
    }

    #[inline(always)]
    fn id_operand(&self, out: &mut Vec<u8>, id: Id) {
        out.push(b' ');
        self.start(out, Color::Yellow);
        self.id(out, id);
        self.reset(out);
    }

    #[inline(never)]
    fn other_operand(&self, out: &mut Vec<u8>, inst: Inst<'_>, operand: Operand<'_>) {
        let (kind, word) = (operand.kind, operand.word());
        out.push(b' ');
        match kind {
            OperandKind::LiteralExtInstInteger => {
                // spirv-as reads the instructions of these two sets by number only.
                let set =
                    inst.ext_inst().map(|it| it.0).filter(|it| !matches!(it, ExtSet::DebugPrintf | ExtSet::DebugBreak));
                return self.colored(out, Color::Red, |out| match set.and_then(|set| set.instruction(word)) {
                    Some(info) => out.extend_from_slice(info.name().as_bytes()),
                    None => number::write_unsigned(out, word.into()),
                });
            }
            OperandKind::LiteralSpecConstantOpInteger => {
                return self.colored(out, Color::Red, |out| out.extend(&Op(word as u16).name().as_bytes()[2..]));
            }
            OperandKind::LiteralInteger => {
                self.colored(out, Color::Red, |out| number::write_unsigned(out, word.into()))
            }
            OperandKind::LiteralFloat | OperandKind::LiteralContextDependentNumber => {
                let ty = if kind == OperandKind::LiteralFloat { Some(number::F32) } else { inst.literal_type() };
                self.colored(out, Color::Red, |out| {
                    if !ty.is_some_and(|ty| number::write(out, operand.words, ty)) {
                        let raw: Vec<_> = operand.words.iter().map(|word| format!("!{word:#x}")).collect();
                        out.extend(raw.join(" ").bytes());
                    }
                });
            }
            OperandKind::LiteralString => {
                out.push(b'"');
                self.colored(out, Color::Green, |out| {
                    if self.options.harmless_strings {
                        escape(out, harmless(&operand.string()).bytes());
                    } else {
                        escape(out, binary::string_bytes(operand.words));
                    }
                });
                out.push(b'"');
            }
            _ => {
                debug_assert!(matches!(kind.category(), Category::ValueEnum | Category::BitEnum));
                out.extend_from_slice(kind.describe(word).as_bytes());
            }
        }
        self.reset(out);
    }

    fn colored(&self, out: &mut Vec<u8>, color: Color, write: impl FnOnce(&mut Vec<u8>)) {
        self.start(out, color);
        write(out);
        self.reset(out);
    }

    #[inline(always)]
    fn start(&self, out: &mut Vec<u8>, color: Color) {
        if self.options.color {
            out.extend_from_slice(match color {
                Color::Grey => b"\x1b[1;30m",
                Color::Red => b"\x1b[31m",
                Color::Green => b"\x1b[32m",
                Color::Yellow => b"\x1b[33m",
                Color::Blue => b"\x1b[34m",
            });
        }
    }

    #[inline(always)]
    fn reset(&self, out: &mut Vec<u8>) {
        if self.options.color {
            out.extend_from_slice(RESET);
        }
    }
}

/// With room for the line that fills it.
fn new_chunk() -> Vec<u8> {
    Vec::with_capacity(2 * CHUNK_BYTES)
}

fn escape(out: &mut Vec<u8>, string: impl Iterator<Item = u8>) {
    for byte in string {
        if matches!(byte, b'"' | b'\\') {
            out.push(b'\\');
        }
        out.push(byte);
    }
}

/// Writes up to [`INDENT`] spaces.
#[inline]
fn pad(out: &mut Vec<u8>, count: usize) {
    number::push_start(out, &[b' '; INDENT + 1], count);
}
