//! Khronos's machine-readable grammar, as static tables.
//!
//! An entry holds positions in shared pools, and no pointers. The loader would have to relocate each of those, some
//! twenty thousand, whenever a program starts.

#[rustfmt::skip]
#[allow(non_upper_case_globals)]
pub(crate) mod generated;
mod tables;

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::Version;
use generated::{CAPABILITIES, Capability, Class, ExtSet, GENERATORS, INSTRUCTIONS, KINDS, NAMES, OPERANDS};
use generated::{OperandKind, SETS, TEXT};
use tables::Stretch;

/// How an operand of some kind is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Id,
    Literal,
    /// One enumerant, then its parameters.
    ValueEnum,
    /// A mask of enumerants, then their parameters, lowest bit first.
    BitEnum,
    /// Two operands. A module holds the halves, never the pair.
    Pair(OperandKind, OperandKind),
}

/// How many times an operand occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    One,
    Optional,
    Any,
}

/// An operand that an instruction or an enumerant takes.
#[derive(Clone, Copy, Debug)]
pub struct OperandSpec {
    pub kind: OperandKind,
    pub quantifier: Quantifier,
    name: Stretch,
}

impl OperandSpec {
    /// Any number of ids: what an instruction of a non-semantic set takes.
    pub const ANY_IDS: Self = tables::any(OperandKind::IdRef, tables::NONE);

    /// Its name in the specification; empty where the kind says it all.
    pub fn name(&self) -> &'static str {
        self.name.text()
    }

    /// What to call it in a message.
    pub fn title(&self) -> &'static str {
        match self.kind {
            OperandKind::IdResultType => "Result Type",
            OperandKind::IdResult => "Result",
            kind if self.name().is_empty() => kind.name(),
            _ => self.name(),
        }
    }
}

/// What a module must declare in order to use an instruction or an enumerant.
#[derive(Clone, Copy, Debug)]
pub struct Availability {
    /// The first version that has it in core, if any has.
    pub version: Option<Version>,
    /// The last version that has it, if it was removed.
    pub last_version: Option<Version>,
    capabilities: Stretch,
    extensions: Stretch,
}

impl Availability {
    /// Any one of these enables it. For a capability: those that it implicitly declares.
    #[inline]
    pub fn capabilities(&self) -> &'static [Capability] {
        self.capabilities.of(&CAPABILITIES)
    }

    /// Any one of these brings it to a version that lacks it.
    pub fn extensions(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.extensions.names()
    }
}

/// A core or extended instruction.
#[derive(Debug)]
pub struct InstructionInfo {
    name: Stretch,
    pub opcode: u32,
    aliases: Stretch,
    pub class: Class,
    operands: Stretch,
    pub availability: Availability,
}

impl InstructionInfo {
    /// Such as `OpIAdd`, or `FMin`.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.name.text()
    }

    /// Its other names.
    pub fn aliases(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.aliases.names()
    }

    /// For a core instruction, these start with its result type and result id.
    #[inline]
    pub fn operands(&self) -> &'static [OperandSpec] {
        self.operands.of(&OPERANDS)
    }

    /// Whether it has a result type.
    #[inline]
    pub fn has_result_type(&self) -> bool {
        self.operands().first().is_some_and(|spec| spec.kind == OperandKind::IdResultType)
    }

    /// Whether it has a result id.
    #[inline]
    pub fn has_result(&self) -> bool {
        self.operands().get(usize::from(self.has_result_type())).is_some_and(|spec| spec.kind == OperandKind::IdResult)
    }

    /// The operands after the result type and result id.
    #[inline]
    pub fn arguments(&self) -> &'static [OperandSpec] {
        &self.operands()[usize::from(self.has_result_type()) + usize::from(self.has_result())..]
    }
}

/// A named value, or a named bit.
#[derive(Debug)]
pub struct Enumerant {
    name: Stretch,
    pub value: u32,
    aliases: Stretch,
    parameters: Stretch,
    pub availability: Availability,
}

impl Enumerant {
    /// Its name in the grammar.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.name.text()
    }

    /// Its other names.
    pub fn aliases(&self) -> impl Iterator<Item = &'static str> + Clone + use<> {
        self.aliases.names()
    }

    /// The operands that follow it.
    #[inline]
    pub fn parameters(&self) -> &'static [OperandSpec] {
        self.parameters.of(&OPERANDS)
    }
}

/// The newtype for the values of an operand kind, such as [`crate::StorageClass`].
pub trait Enumeration: Copy {
    /// The operand kind.
    const KIND: OperandKind;

    /// The value that `word` encodes, known or not.
    fn from_word(word: u32) -> Self;
}

/// An opcode, known or not. `Display` gives `OpIAdd`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Op(pub u16);

const OPCODE_LIMIT: usize = INSTRUCTIONS[INSTRUCTIONS.len() - 1].opcode as usize + 1;

/// Each opcode's position in `INSTRUCTIONS`, or one out of range.
static OPCODE_INDEX: [u16; OPCODE_LIMIT] = {
    let (mut index, mut position) = ([u16::MAX; OPCODE_LIMIT], 0);
    while position < INSTRUCTIONS.len() {
        index[INSTRUCTIONS[position].opcode as usize] = position as u16;
        position += 1;
    }
    index
};

impl Op {
    /// Every core instruction, by opcode.
    pub fn all() -> &'static [InstructionInfo] {
        &INSTRUCTIONS
    }

    /// The opcode with this name or alias, such as `OpIAdd`.
    #[inline]
    pub fn from_name(name: impl AsRef<[u8]>) -> Option<Self> {
        static BY_NAME: LazyLock<FxHashMap<&[u8], Op>> = LazyLock::new(|| {
            let names = |info: &'static InstructionInfo| {
                [info.name()].into_iter().chain(info.aliases()).map(|name| (name.as_bytes(), Op(info.opcode as u16)))
            };
            INSTRUCTIONS.iter().flat_map(names).collect()
        });
        BY_NAME.get(name.as_ref()).copied()
    }

    /// What the grammar says of it.
    #[inline]
    pub fn info(self) -> Option<&'static InstructionInfo> {
        INSTRUCTIONS.get(usize::from(*OPCODE_INDEX.get(usize::from(self.0))?))
    }

    /// Its name, or `OpUnknown`.
    #[inline]
    pub fn name(self) -> &'static str {
        self.info().map_or("OpUnknown", InstructionInfo::name)
    }

    /// Its class; an unknown opcode is `Reserved`.
    #[inline]
    pub fn class(self) -> Class {
        self.info().map_or(Class::Reserved, |info| info.class)
    }

    /// Whether its result is a type.
    #[inline]
    pub fn is_type(self) -> bool {
        self.info()
            .is_some_and(|info| !info.has_result_type() && info.has_result() && info.name().starts_with("OpType"))
    }

    /// Whether it ends a block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        matches!(
            self,
            Self::Branch
                | Self::BranchConditional
                | Self::Switch
                | Self::Return
                | Self::ReturnValue
                | Self::Kill
                | Self::Unreachable
                | Self::TerminateInvocation
                | Self::IgnoreIntersectionKHR
                | Self::TerminateRayKHR
                | Self::EmitMeshTasksEXT
                | Self::AbortKHR
        )
    }

    /// Whether `OpSpecConstantOp` may name it, with some capability or other.
    pub fn is_spec_constant_operation(self) -> bool {
        #[rustfmt::skip]
        const OPERATIONS: &[Op] = &[
            Op::SConvert, Op::UConvert, Op::FConvert, Op::ConvertFToS, Op::ConvertSToF, Op::ConvertFToU,
            Op::ConvertUToF, Op::ConvertPtrToU, Op::ConvertUToPtr, Op::GenericCastToPtr, Op::PtrCastToGeneric,
            Op::Bitcast, Op::QuantizeToF16, Op::SNegate, Op::Not, Op::IAdd, Op::ISub, Op::IMul, Op::UDiv, Op::SDiv,
            Op::UMod, Op::SRem, Op::SMod, Op::ShiftRightLogical, Op::ShiftRightArithmetic, Op::ShiftLeftLogical,
            Op::BitwiseOr, Op::BitwiseAnd, Op::BitwiseXor, Op::FNegate, Op::FAdd, Op::FSub, Op::FMul, Op::FDiv,
            Op::FRem, Op::FMod, Op::VectorShuffle, Op::CompositeExtract, Op::CompositeInsert, Op::LogicalOr,
            Op::LogicalAnd, Op::LogicalNot, Op::LogicalEqual, Op::LogicalNotEqual, Op::Select, Op::IEqual,
            Op::INotEqual, Op::ULessThan, Op::SLessThan, Op::UGreaterThan, Op::SGreaterThan, Op::ULessThanEqual,
            Op::SLessThanEqual, Op::UGreaterThanEqual, Op::SGreaterThanEqual, Op::AccessChain,
            Op::InBoundsAccessChain, Op::PtrAccessChain, Op::InBoundsPtrAccessChain, Op::CooperativeMatrixLengthNV,
            Op::CooperativeMatrixLengthKHR,
        ];
        OPERATIONS.contains(&self)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.info() {
            Some(info) => f.pad(info.name()),
            None => write!(f, "opcode {}", self.0),
        }
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl OperandKind {
    /// Every kind.
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|info| info.kind)
    }

    /// Its name in the grammar.
    pub fn name(self) -> &'static str {
        KINDS[self as usize].name
    }

    /// How it is encoded.
    #[inline]
    pub fn category(self) -> Category {
        KINDS[self as usize].category
    }

    /// Whether it is an id.
    #[inline]
    pub fn is_id(self) -> bool {
        matches!(self, Self::IdRef | Self::IdScope | Self::IdMemorySemantics | Self::IdResultType | Self::IdResult)
    }

    /// Its enumerants, by value.
    #[inline]
    pub fn enumerants(self) -> &'static [Enumerant] {
        KINDS[self as usize].enumerants
    }

    /// The enumerant with this value.
    #[inline]
    pub fn enumerant(self, value: u32) -> Option<&'static Enumerant> {
        let all = self.enumerants();
        // The common ones are numbered from zero, with few gaps.
        let in_place = all.get(value as usize).filter(|it| it.value == value);
        in_place.or_else(|| all.binary_search_by_key(&value, |it| it.value).ok().map(|at| &all[at]))
    }

    /// The enumerant with this name or alias.
    pub fn enumerant_named(self, name: &str) -> Option<&'static Enumerant> {
        self.enumerants().iter().find(|it| it.name() == name || it.aliases().any(|alias| alias == name))
    }

    /// A value for a message: its name, the names of its bits, or the number where there is no name.
    pub fn describe(self, value: u32) -> Cow<'static, str> {
        match self.enumerant(value) {
            Some(enumerant) => enumerant.name().into(),
            None if self.category() == Category::BitEnum && value.count_ones() > 1 => {
                bits(value).map(|bit| self.describe(bit)).collect::<Vec<_>>().join("|").into()
            }
            None => value.to_string().into(),
        }
    }
}

impl ExtSet {
    /// The set that `OpExtInstImport` imports under this name.
    pub fn from_name(name: &str) -> Option<Self> {
        let matches = |import: &str| if import.ends_with('.') { name.starts_with(import) } else { name == import };
        SETS.iter().find(|info| matches(info.import)).map(|info| info.set)
    }

    /// Whether the set of this name can be ignored, known or not.
    pub fn is_non_semantic_name(name: &str) -> bool {
        name.starts_with("NonSemantic.")
    }

    /// The name under which it is imported, without the version where that varies.
    pub fn name(self) -> &'static str {
        SETS[self as usize].import.trim_end_matches('.')
    }

    /// Whether it can be ignored.
    pub fn is_non_semantic(self) -> bool {
        Self::is_non_semantic_name(self.name())
    }

    /// Its instructions, by number.
    pub fn instructions(self) -> &'static [InstructionInfo] {
        SETS[self as usize].instructions
    }

    /// The instruction with this number.
    pub fn instruction(self, number: u32) -> Option<&'static InstructionInfo> {
        let all = self.instructions();
        all.binary_search_by_key(&number, |it| it.opcode).ok().map(|at| &all[at])
    }
}

/// The registered name of the tool in the upper half of a module's generator word.
pub fn generator_name(tool: u16) -> Option<&'static str> {
    GENERATORS.iter().find(|(number, _)| *number == tool).map(|(_, name)| *name)
}

/// The bits set in `mask`, lowest first.
#[inline]
pub fn bits(mut mask: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = mask & mask.wrapping_neg();
        mask ^= bit;
        (bit != 0).then_some(bit)
    })
}
