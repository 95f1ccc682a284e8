//! The module: one array of words, and flat indices into it.

use std::sync::OnceLock;

use crate::annotations::Annotations;
use crate::limits::MAX_JOINT_ENTRY_POINTS;
use crate::parse::{self, Unknown};
use crate::source_lines::Sources;
use crate::{Diagnostic, ExtSet, Id, IdMap, Inst, InstIndex, Location, Op, OperandKind, Span, Version, binary};

/// Where an instruction stood in the text that it was assembled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextPlace {
    /// The offset of its first word in the module.
    pub word: u32,
    /// The line on which it starts, from 1.
    pub line: u32,
    /// Its text.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub offset: u32,
    pub first_operand: u32,
    pub result_type: Id,
    pub result: Id,
    pub op: Op,
    pub operand_count: u16,
}

/// An operand's words, counted from the start of its instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OperandSpan {
    pub offset: u16,
    pub len: u16,
    pub kind: OperandKind,
}

/// SPIR-V as it was written.
///
/// Reading guarantees that every opcode and enumerant is known, that every instruction has the operands that the
/// grammar gives it, that no id is zero or defined twice, and that typed literals have a scalar type. It does not
/// guarantee that an id is defined, or below the bound, or anything else that a validator checks.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) words: Vec<u32>,
    pub(crate) records: Vec<Record>,
    pub(crate) operands: Vec<OperandSpan>,
    pub(crate) definitions: IdMap<InstIndex>,
    /// Each import's set, or `None` for a non-semantic one that has no grammar.
    pub(crate) imports: IdMap<Option<ExtSet>>,
    pub(crate) unknown: Vec<InstIndex>,
    pub(crate) places: Vec<TextPlace>,
    pub(crate) annotations: OnceLock<Annotations>,
    pub(crate) sources: OnceLock<Sources>,
}

impl Module {
    /// Reads a binary module of either byte order.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Diagnostic> {
        Self::from_words(binary::words_from_bytes(bytes)?)
    }

    /// Reads a module from its words, of either byte order.
    pub fn from_words(words: Vec<u32>) -> Result<Self, Diagnostic> {
        parse::parse(words, Unknown::Refuse)
    }

    /// Like [`Self::from_words`], but keeps instructions whose opcode or enumerants the grammar lacks. Each is
    /// [`Inst::is_unknown`], defines no id, and has one `LiteralInteger` operand for each of its words.
    pub fn from_words_keeping_unknown(words: Vec<u32>) -> Result<Self, Diagnostic> {
        parse::parse(words, Unknown::Keep)
    }

    /// Reads words that were assembled from text. `places` are in order; an error points into the text.
    pub fn from_text_words(words: Vec<u32>, places: Vec<TextPlace>) -> Result<Self, Diagnostic> {
        match Self::from_words(words) {
            Ok(module) => Ok(Self { places, ..module }),
            Err(error) => Err(error.map_locations(|location| match location {
                Location::Word(word) => place_of(&places, word).map(|place| place.span).into(),
                other => other,
            })),
        }
    }

    /// The whole module, header included.
    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The whole module, as little-endian bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        binary::bytes_from_words(&self.words)
    }

    /// The SPIR-V version in the header.
    pub fn version(&self) -> Version {
        Version::from_word(self.words[binary::VERSION_WORD])
    }

    /// The generator word: a registered tool in the upper half, and its version in the lower.
    pub fn generator(&self) -> u32 {
        self.words[binary::GENERATOR_WORD]
    }

    /// The id bound that the header claims. Size tables with [`Self::id_map`], not with this.
    pub fn bound(&self) -> u32 {
        self.words[binary::BOUND_WORD]
    }

    /// The header's reserved word.
    pub fn schema(&self) -> u32 {
        self.words[4]
    }

    /// Every instruction, in order.
    #[inline]
    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = Inst<'_>> + ExactSizeIterator + Clone {
        (0..self.records.len() as u32).map(|index| self.inst(InstIndex(index)))
    }

    /// The instructions before the first function.
    pub fn globals(&self) -> impl Iterator<Item = Inst<'_>> + Clone {
        self.instructions().take_while(|inst| inst.op() != Op::Function)
    }

    /// The `OpEntryPoint` instructions.
    pub fn entry_points(&self) -> impl Iterator<Item = Inst<'_>> + Clone {
        self.globals().filter(|inst| inst.op() == Op::EntryPoint)
    }

    /// Refuses a module that has too many entry points for a job that makes a pass over it for each.
    pub fn check_entry_point_count(&self) -> Result<(), Diagnostic> {
        let Some(excess) = self.entry_points().nth(MAX_JOINT_ENTRY_POINTS) else { return Ok(()) };
        let message = format!("a module with over {MAX_JOINT_ENTRY_POINTS} entry points is not supported");
        Err(Diagnostic::error(message).with_code(crate::UNSUPPORTED).at(excess))
    }

    /// The instruction at `index`, which must come from this module.
    #[inline]
    pub fn inst(&self, index: InstIndex) -> Inst<'_> {
        Inst::new(self, index, &self.records[index.index()])
    }

    /// The instruction at `index`, if there are that many.
    #[inline]
    pub fn get(&self, index: InstIndex) -> Option<Inst<'_>> {
        Some(Inst::new(self, index, self.records.get(index.index())?))
    }

    /// The instruction whose result is `id`.
    #[inline]
    pub fn def(&self, id: Id) -> Option<Inst<'_>> {
        self.definitions.get(id).map(|&index| self.inst(index))
    }

    /// The result type of the instruction that defines `id`.
    #[inline]
    pub fn type_of(&self, id: Id) -> Option<Id> {
        self.def(id)?.result_type()
    }

    /// The set that `import` names; `None` also for a non-semantic set that has no grammar.
    #[inline]
    pub fn ext_set(&self, import: Id) -> Option<ExtSet> {
        *self.imports.get(import)?
    }

    /// The bits of a scalar `OpConstant` or `OpConstantNull`, or the default of an `OpSpecConstant`.
    pub fn constant_bits(&self, id: Id) -> Option<u64> {
        let constant = self.def(id)?;
        match constant.op() {
            Op::Constant | Op::SpecConstant => constant.operand(0).map(|value| value.bits()),
            Op::ConstantNull => constant.literal_type().map(|_| 0),
            _ => None,
        }
    }

    /// An empty side table sized for this module's ids.
    pub fn id_map<T>(&self) -> IdMap<T> {
        IdMap::new(dense_id_limit(self.words.len()))
    }
}

/// How far an array indexed by id may grow for a module of this many words.
pub(crate) fn dense_id_limit(words: usize) -> usize {
    words + 4096
}

pub(crate) fn place_of(places: &[TextPlace], word: u32) -> Option<TextPlace> {
    places[..places.partition_point(|place| place.word <= word)].last().copied()
}
