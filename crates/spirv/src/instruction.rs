//! Views of a module's instructions and operands.

use std::fmt;

use crate::grammar::{Enumeration, InstructionInfo};
use crate::module::{OperandSpan, Record, place_of};
use crate::{ExtSet, FPEncoding, Id, InstIndex, Module, Op, OperandKind, TextPlace, binary};

/// One instruction of a [`Module`].
///
/// Operands are counted from zero **after** the result type and result id. An enumerant's parameters and the halves
/// of a pair are operands of their own. No accessor panics: an operand that is absent reads as zero.
#[derive(Clone, Copy)]
pub struct Inst<'m> {
    module: &'m Module,
    record: &'m Record,
    index: InstIndex,
}

impl<'m> Inst<'m> {
    #[inline]
    pub(crate) fn new(module: &'m Module, index: InstIndex, record: &'m Record) -> Self {
        Self { module, record, index }
    }

    /// The module that holds it.
    #[inline]
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// Its position in the module.
    #[inline]
    pub fn index(self) -> InstIndex {
        self.index
    }

    /// Its opcode.
    #[inline]
    pub fn op(self) -> Op {
        self.record.op
    }

    /// What the grammar says of its opcode.
    #[inline]
    pub fn info(self) -> Option<&'static InstructionInfo> {
        self.op().info()
    }

    /// Its result id.
    #[inline]
    pub fn result(self) -> Option<Id> {
        (self.record.result.0 != 0).then_some(self.record.result)
    }

    /// Its result type.
    #[inline]
    pub fn result_type(self) -> Option<Id> {
        (self.record.result_type.0 != 0).then_some(self.record.result_type)
    }

    /// All its words, the one with the opcode included.
    #[inline]
    pub fn words(self) -> &'m [u32] {
        let rest = &self.module.words[self.word_offset()..];
        &rest[..(rest[0] >> 16) as usize]
    }

    /// The words of its operands.
    #[inline]
    pub fn args(self) -> &'m [u32] {
        &self.words()[1 + usize::from(self.result_type().is_some()) + usize::from(self.result().is_some())..]
    }

    /// How many operands it has.
    #[inline]
    pub fn operand_count(self) -> usize {
        self.record.operand_count.into()
    }

    /// Its operands.
    #[inline]
    pub fn operands(self) -> impl DoubleEndedIterator<Item = Operand<'m>> + ExactSizeIterator + Clone {
        self.spans().iter().map(move |span| self.resolve(span))
    }

    /// Operand `n`.
    #[inline]
    pub fn operand(self, n: usize) -> Option<Operand<'m>> {
        self.spans().get(n).map(|span| self.resolve(span))
    }

    /// The first word of operand `n`.
    #[inline]
    pub fn literal(self, n: usize) -> u32 {
        self.spans().get(n).map_or(0, |span| self.module.words[self.word_offset() + usize::from(span.offset)])
    }

    /// Operand `n` as an id.
    #[inline]
    pub fn id(self, n: usize) -> Id {
        Id(self.literal(n))
    }

    /// Operand `n` as an enumerant or a mask.
    #[inline]
    pub fn value<E: Enumeration>(self, n: usize) -> E {
        E::from_word(self.literal(n))
    }

    /// Operand `n` as a string.
    pub fn string(self, n: usize) -> String {
        self.operand(n).map(Operand::string).unwrap_or_default()
    }

    /// The operands that are ids, from operand `n` on.
    #[inline]
    pub fn ids_from(self, n: usize) -> impl DoubleEndedIterator<Item = Id> + Clone {
        let (spans, words) = (self.spans().get(n..).unwrap_or_default(), &self.module.words[self.word_offset()..]);
        spans.iter().filter(|span| span.kind.is_id()).map(|span| Id(words[usize::from(span.offset)]))
    }

    /// For `OpExtInst` from a set that has a grammar: the set, and the instruction's number in it, as in
    /// `Some((ExtSet::Glsl, number)) => match Glsl(number) { .. }`. Its own operands start at 2.
    #[inline]
    pub fn ext_inst(self) -> Option<(ExtSet, u32)> {
        if !matches!(self.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR) {
            return None;
        }
        Some((self.module.ext_set(self.id(0))?, self.literal(1)))
    }

    /// For `OpTypeInt` and `OpTypeFloat`: the type that it declares.
    pub fn number_type(self) -> Option<NumberType> {
        self.result().and_then(|_| NumberType::declared_by(self.op(), self.args()))
    }

    /// The type of its `LiteralContextDependentNumber` operands: a constant's value, or the cases of `OpSwitch`.
    pub fn literal_type(self) -> Option<NumberType> {
        let ty = if self.op() == Op::Switch { self.module.type_of(self.id(0)) } else { self.result_type() };
        self.module.def(ty?)?.number_type()
    }

    /// Whether it is one that [`Module::from_words_keeping_unknown`] kept without understanding it.
    #[inline]
    pub fn is_unknown(self) -> bool {
        self.module.unknown.binary_search(&self.index).is_ok()
    }

    /// The offset of its first word in the module.
    #[inline]
    pub fn word_offset(self) -> usize {
        self.record.offset as usize
    }

    /// Where it stood, if the module was read from text.
    pub fn place(self) -> Option<TextPlace> {
        place_of(&self.module.places, self.record.offset)
    }

    #[inline]
    fn spans(self) -> &'m [OperandSpan] {
        &self.module.operands[self.record.first_operand as usize..][..self.operand_count()]
    }

    #[inline]
    fn resolve(self, span: &OperandSpan) -> Operand<'m> {
        let start = self.word_offset() + usize::from(span.offset);
        Operand { kind: span.kind, words: &self.module.words[start..start + usize::from(span.len)] }
    }
}

impl fmt::Debug for Inst<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} {} {:?}", self.index.0, self.op(), &self.words()[1..])
    }
}

/// One operand of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand<'m> {
    /// What it is; never a pair.
    pub kind: OperandKind,
    /// At least one word.
    pub words: &'m [u32],
}

impl Operand<'_> {
    /// Its first word.
    #[inline]
    pub fn word(self) -> u32 {
        self.words[0]
    }

    /// The id, if it is one.
    #[inline]
    pub fn id(self) -> Option<Id> {
        self.kind.is_id().then(|| Id(self.word()))
    }

    /// The low 64 bits of a number.
    #[inline]
    pub fn bits(self) -> u64 {
        u64::from(self.word()) | self.words.get(1).map_or(0, |&high| u64::from(high) << 32)
    }

    /// Its words as a string. Bytes that are not UTF-8 become U+FFFD.
    pub fn string(self) -> String {
        binary::string_from_words(self.words)
    }
}

/// A scalar numeric type, which says how to read a typed literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumberType {
    Int {
        width: u32,
        signed: bool,
    },
    /// With no encoding, IEEE 754.
    Float {
        width: u32,
        encoding: Option<FPEncoding>,
    },
}

impl NumberType {
    /// The type that `op` declares with these operand words.
    pub fn declared_by(op: Op, args: &[u32]) -> Option<Self> {
        match (op, args) {
            (Op::TypeInt, &[width, signed]) => Some(Self::Int { width, signed: signed != 0 }),
            (Op::TypeFloat, &[width]) => Some(Self::Float { width, encoding: None }),
            (Op::TypeFloat, &[width, encoding]) => Some(Self::Float { width, encoding: Some(FPEncoding(encoding)) }),
            _ => None,
        }
    }

    /// Its width in bits.
    pub fn width(self) -> u32 {
        let (Self::Int { width, .. } | Self::Float { width, .. }) = self;
        width
    }

    /// How many words a literal of it takes.
    pub fn word_count(self) -> usize {
        self.width().div_ceil(32).max(1) as usize
    }
}
