//! Prints a module as glslang lists it.

use std::io::{self, Write};

use spirkit_spirv::grammar::{self, Category};
use spirkit_spirv::{
    Decoration, ExtSet, FPEncoding, Id, IdMap, Inst, Module, NumberType, Op, Operand, OperandKind, binary, limits,
};

use super::read::{BOUND_LINE, GENERATOR_LINE, OPCODE_COLUMN, VERSION_LINE};
use super::spelling::{self, IMAGE_FLAGS, IMAGE_SAMPLING};
use crate::disassemble::CHUNK_BYTES;
use crate::number::write_unsigned;

pub const RESULT_WIDTH: usize = 16;
const TYPE_WIDTH: usize = 12;

/// The enumerations that glslang prints as numbers.
const NUMERIC_KINDS: &[OperandKind] = &[
    OperandKind::FPEncoding,
    OperandKind::PackedVectorFormat,
    OperandKind::CooperativeMatrixReduce,
    OperandKind::TensorOperands,
];

/// Writes the module in glslang's dialect, which [`crate::read`] reads back. It buffers its output.
///
/// The dialect cannot tell an image of unknown depth from a depth image. What glslang has no name for gets the
/// grammar's.
///
/// ```
/// let module = spirkit_text::assemble("OpCapability Shader", &Default::default())?.into_module()?;
/// let mut listing = Vec::new();
/// spirkit_text::write_listing(&module, &mut listing)?;
/// assert!(listing.starts_with(b"// Module Version 10600\n"));
/// assert_eq!(spirkit_text::read(&listing, &Default::default())?.assembled.words(), module.words());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_listing(module: &Module, sink: &mut dyn Write) -> io::Result<()> {
    let mut lister = Lister { out: Vec::new(), names: module.id_map(), merges: Vec::new(), next_merge: None };
    let (version, generator) = (module.version().word(), module.generator());
    writeln!(sink, "{VERSION_LINE} {version:x}\n{GENERATOR_LINE} {generator:x}\n{BOUND_LINE} {}\n", module.bound())?;
    for inst in module.instructions() {
        if inst.is_unknown() {
            return Err(io::Error::other(format!("glslang's dialect cannot spell an unknown {}", inst.op())));
        }
        lister.instruction(inst);
        if lister.out.len() >= CHUNK_BYTES {
            sink.write_all(&lister.out)?;
            lister.out.clear();
        }
    }
    sink.write_all(&lister.out)
}

struct Lister {
    out: Vec<u8>,
    /// What stands in parentheses after each id, from the instruction that names it onwards.
    names: IdMap<Vec<u8>>,
    /// The merge blocks of the constructs that are open, which set the indentation.
    merges: Vec<Id>,
    next_merge: Option<Id>,
}

impl Lister {
    fn instruction(&mut self, inst: Inst<'_>) {
        let op = inst.op();
        if op == Op::Label && self.merges.last().copied() == inst.result() {
            self.merges.pop();
        }
        let is_all_head = op == spelling::OPERANDS_AS_HEAD;
        let (result_type, result) =
            if is_all_head { (Some(inst.id(0)), Some(inst.id(1))) } else { (inst.result_type(), inst.result()) };
        self.column(result, RESULT_WIDTH);
        self.out.push(if result.is_some() { b':' } else { b' ' });
        self.column(result_type, TYPE_WIDTH);
        self.indent(1);
        self.out.extend(spelling::opcode_name(op).bytes());
        if !is_all_head {
            self.operands(inst);
        }
        self.out.push(b'\n');
        match op {
            Op::SelectionMerge | Op::LoopMerge => self.next_merge = Some(inst.id(0)),
            Op::BranchConditional | Op::Switch => self.merges.extend(self.next_merge.take()),
            Op::Name => _ = self.names.insert(inst.id(0), binary::string_bytes(&inst.args()[1..]).collect()),
            _ => {}
        }
        if let Some(id) = inst.result().filter(|&id| self.name(id).is_empty())
            && let Some(name) = self.default_name(inst)
        {
            self.names.insert(id, name);
        }
    }

    fn name(&self, id: Id) -> &[u8] {
        self.names.get(id).map_or(&[], Vec::as_slice)
    }

    fn default_name(&self, inst: Inst<'_>) -> Option<Vec<u8>> {
        let name = match inst.op() {
            Op::ExtInstImport => return Some(binary::string_bytes(inst.args()).collect()),
            Op::TypeVector => return Some(vector_name(self.name(inst.id(0)), inst.literal(1))),
            Op::TypeBool => "bool",
            Op::TypeStruct => "struct",
            Op::TypePointer | Op::TypeUntypedPointerKHR => "ptr",
            _ => match inst.number_type()? {
                NumberType::Int { width: 8, .. } => "int8_t",
                NumberType::Int { width: 16, .. } => "int16_t",
                NumberType::Int { width: 64, .. } => "int64_t",
                NumberType::Int { .. } => "int",
                NumberType::Float { encoding: Some(FPEncoding::BFloat16KHR), .. } => "bfloat16_t",
                NumberType::Float { encoding: Some(FPEncoding::Float8E4M3EXT), .. } => "floate4m3_t",
                NumberType::Float { encoding: Some(FPEncoding::Float8E5M2EXT), .. } => "floate5m2_t",
                NumberType::Float { width: 8 | 16, .. } => "float16_t",
                NumberType::Float { width: 64, .. } => "float64_t",
                NumberType::Float { .. } => "float",
            },
        };
        Some(name.into())
    }

    /// An id, or nothing, aligned to the right.
    fn column(&mut self, id: Option<Id>, width: usize) {
        let start = self.out.len();
        id.into_iter().for_each(|id| self.id(id));
        let padding = width.saturating_sub(self.out.len() - start);
        self.out.splice(start..start, std::iter::repeat_n(b' ', padding));
    }

    fn indent(&mut self, extra: usize) {
        let depth = self.merges.len().min(limits::MAX_CONTROL_FLOW_DEPTH);
        self.out.resize(self.out.len() + extra + 2 * depth, b' ');
    }

    fn id(&mut self, id: Id) {
        write_unsigned(&mut self.out, id.0.into());
        if let Some(name) = self.names.get(id).filter(|name| !name.is_empty()) {
            self.out.extend([b"(", &name[..], b")"].into_iter().flatten());
        }
    }

    fn word(&mut self, word: &str) {
        self.out.push(b' ');
        self.out.extend(word.bytes());
    }

    fn ids(&mut self, words: &[u32]) {
        for &word in words {
            self.out.push(b' ');
            self.id(Id(word));
        }
    }

    fn numbers(&mut self, words: &[u32]) {
        for &word in words {
            self.out.push(b' ');
            write_unsigned(&mut self.out, word.into());
        }
    }

    fn string(&mut self, words: &[u32]) {
        self.out.extend(b"  \"".iter().copied().chain(binary::string_bytes(words)).chain([b'"']));
    }

    fn operands(&mut self, inst: Inst<'_>) {
        let args = inst.args();
        // Some instructions print their first operands by kind, and the rest in one way whatever they are.
        let (by_kind, rest): (usize, fn(&mut Self, &[u32])) = match inst.op() {
            Op::TypeImage => return self.image_type(inst),
            Op::Switch => (2, |lister, words| lister.pairs(words, Self::case)),
            Op::GroupMemberDecorate => (1, |lister, words| lister.pairs(words, Self::member)),
            Op::ConstantDataKHR | Op::SpecConstantDataKHR if is_one_string(args) => (0, Self::string),
            Op::SpecConstantOp => (1, Self::ids),
            Op::Decorate if inst.value::<Decoration>(1) != Decoration::BuiltIn => (2, Self::numbers),
            Op::MemberDecorate if inst.value::<Decoration>(2) != Decoration::BuiltIn => (3, Self::numbers),
            Op::ExecutionMode => (2, Self::numbers),
            Op::CooperativeMatrixLoadKHR => (4, Self::numbers),
            Op::CooperativeMatrixStoreKHR => (5, Self::numbers),
            _ => (usize::MAX, Self::numbers),
        };
        let mut done = 0;
        for operand in inst.operands().take(by_kind) {
            self.operand(inst, operand);
            done += operand.words.len();
        }
        if done < args.len() {
            rest(self, &args[done..]);
        }
    }

    fn operand(&mut self, inst: Inst<'_>, operand: Operand<'_>) {
        let Operand { kind, words } = operand;
        if kind == OperandKind::TensorAddressingOperands && self.out.last().is_some_and(u8::is_ascii_alphabetic) {
            self.out.push(b' ');
        }
        let is_numeric = NUMERIC_KINDS.contains(&kind) || inst.ext_inst().is_some();
        match kind.category() {
            Category::Id => self.ids(words),
            Category::Literal if kind == OperandKind::LiteralString => self.string(words),
            Category::Literal if kind == OperandKind::LiteralExtInstInteger => {
                self.numbers(words);
                let set =
                    inst.ext_inst().map(|it| it.0).filter(|&set| set != ExtSet::OpenCl && inst.op() == Op::ExtInst);
                if let Some(info) = set.and_then(|set| set.instruction(words[0])) {
                    self.out.extend(["(", info.name(), ")"].concat().bytes());
                }
            }
            Category::BitEnum if !is_numeric && words[0] != 0 => {
                grammar::bits(words[0]).for_each(|bit| self.enumerant(kind, bit));
                if inst.operands().next_back().is_some_and(|last| std::ptr::eq(last.words, words))
                    || !has_parameters(kind)
                {
                    self.out.push(b' ');
                }
            }
            Category::BitEnum | Category::ValueEnum if !is_numeric => self.enumerant(kind, words[0]),
            _ => self.numbers(words),
        }
    }

    fn enumerant(&mut self, kind: OperandKind, value: u32) {
        match kind.enumerant(value) {
            Some(enumerant) => self.word(spelling::enumerant_name(kind, enumerant)),
            None => self.numbers(&[value]),
        }
    }

    /// Two words a line, as glslang takes them even where a case is 64 bits wide.
    fn pairs(&mut self, words: &[u32], write: fn(&mut Self, &[u32])) {
        self.out.push(b' ');
        for pair in words.chunks(2) {
            self.out.push(b'\n');
            self.indent(OPCODE_COLUMN + 4 + 2 * usize::from(self.next_merge.is_some()));
            write(self, pair);
        }
    }

    fn case(&mut self, pair: &[u32]) {
        self.word("case");
        self.numbers(&pair[..1]);
        self.out.push(b':');
        self.ids(&pair[1..]);
    }

    fn member(&mut self, pair: &[u32]) {
        self.word("Type");
        self.ids(&pair[..1]);
        self.out.extend(b", member");
        self.numbers(&pair[1..]);
    }

    fn image_type(&mut self, inst: Inst<'_>) {
        self.ids(&[inst.literal(0)]);
        self.enumerant(OperandKind::Dim, inst.literal(1));
        IMAGE_FLAGS.iter().zip(2..).filter(|&(_, n)| inst.literal(n) != 0).for_each(|(flag, _)| self.word(flag));
        IMAGE_SAMPLING.get(inst.literal(5) as usize).into_iter().for_each(|word| self.word(word));
        self.word(&format!("format:{}", OperandKind::ImageFormat.describe(inst.literal(6))));
        inst.operand(7).into_iter().for_each(|access| self.operand(inst, access));
    }
}

/// The masks whose parameters follow them without the gap that glslang leaves after the others.
fn has_parameters(kind: OperandKind) -> bool {
    matches!(kind, OperandKind::ImageOperands | OperandKind::MemoryAccess | OperandKind::TensorAddressingOperands)
}

fn is_one_string(words: &[u32]) -> bool {
    let mut again = Vec::new();
    binary::push_string(&mut again, &binary::string_bytes(words).collect::<Vec<_>>());
    again == words
}

/// `fvec3` for `float`, `i16vec2` for `int16_t`.
fn vector_name(component: &[u8], count: u32) -> Vec<u8> {
    let mut name = component[..if component.starts_with(b"bf") { 2 } else { component.len().min(1) }].to_vec();
    for width in ["8", "16", "64"] {
        if crate::scan::contains(component, width) {
            name.extend(width.bytes());
        }
    }
    name.extend(b"vec");
    if matches!(count, 2 | 3 | 4 | 8 | 16 | 32) {
        write_unsigned(&mut name, count.into());
    }
    name
}
