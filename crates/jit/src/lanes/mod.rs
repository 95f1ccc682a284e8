//! The lane IR: scalars and native vectors in SSA form, in the order in which they will run.
//!
//! A function is one list of instructions. A block starts at a label and is entered only by edges, which carry its
//! parameters; a branch may leave it in the middle. Every edge goes forwards, except those that repeat a loop, whose
//! instructions lie between its header's label and its [`Op::EndLoop`]. A mask is a vector of zeros and all-ones.

mod builder;
mod order;
mod print;
mod prune;
mod simplify;

use smallvec::SmallVec;
use spirkit_ir::{Arena, Handle};

pub use builder::{Address, Builder, Merge, Test};

use crate::analysis::VECTOR_LANES;

pub type Reg = Handle<RegInfo>;
pub type BlockId = Handle<Block>;
pub type Lanes = [u32; VECTOR_LANES as usize];
pub const VECTOR_BYTES: u32 = VECTOR_LANES * 4;

/// An absent operand or result, or a parameter's value where it does not matter.
pub const NONE: Reg = Reg::from_index(0);
/// The address of the worker's [`Context`](crate::context).
pub const CONTEXT: Reg = Reg::from_index(1);
/// The address of the gang's frame.
pub const FRAME: Reg = Reg::from_index(2);

pub struct Function {
    pub insts: Vec<Inst>,
    pub regs: Arena<RegInfo>,
    pub blocks: Arena<Block>,
    pub edges: Vec<Edge>,
    pub constants: Vec<Lanes>,
    /// What a frame holds before its spill slots.
    pub frame_bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// 64 bits. A 32-bit value is zero-extended.
    Scalar,
    Vector,
}

#[derive(Clone, Copy, Debug)]
pub struct RegInfo {
    pub class: Class,
    pub source: Source,
    /// The part of the gang that it was made for: a hint for ordering.
    pub part: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// An instruction's result or a block's parameter.
    Computed,
    Immediate(i64),
    /// An entry of [`Function::constants`].
    Constant(u32),
    /// [`NONE`], [`CONTEXT`] or [`FRAME`].
    Fixed,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Reg>,
    /// Rarely run, and so placed out of the way.
    pub cold: bool,
    pub heads: Option<LoopKind>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    /// Worth rearranging the registers for.
    Major,
    /// A few instructions, a few times.
    Minor,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub target: BlockId,
    pub args: SmallVec<[Reg; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub result: Reg,
    pub args: [Reg; 4],
    /// A displacement, a block, an edge, or whatever else the operation names.
    pub imm: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    W32,
    W64,
}

/// Operations on memory start with \[base, index\], and reach `base + (index << shift) + imm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Scalar(ScalarOp, Width),
    /// From 32 bits to 64.
    SignExtend,
    TrailingZeros,
    /// A 32-bit bool.
    Compare(Condition, Width),
    /// \[a, b, if true, if false\]
    Choose(Condition, Width),
    Vector(VectorOp),
    Float(FloatOp, Width),
    /// A scalar's low word in every lane.
    Splat,
    /// The lane `imm` in every lane. It reads its operand from memory, which leaves the shuffle units and a register free.
    Broadcast,
    /// The first lane as a scalar.
    First,
    /// A scalar with a bit for each lane of a mask.
    MaskBits,

    Load(Load, u8),
    /// \[base, index, value\]
    Store(Store, u8),
    /// A hint, which is harmless at any address.
    Prefetch,
    /// \[base, offsets, mask\]: a word for each lane that is on, zero for the others.
    Gather,
    /// \[address, none, value, expected\], of this many bytes. Gives the old value.
    Atomic(AtomicOp, u8),

    Label,
    Jump,
    Branch(Condition, Width),
    EndLoop,
    /// Lets the next gang run. Every register is lost.
    Yield,
    /// Calls the runtime about this site. Every register is lost.
    Call,
    /// With this status.
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ScalarOp {
    Add,
    Sub,
    Mul,
    /// The divisor is not zero.
    UDiv,
    And,
    Or,
    Xor,
    /// Counts are taken modulo the width.
    Shl,
    UShr,
    SShr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    ULt,
    UGe,
    SLt,
    SGe,
}

impl Condition {
    pub fn inverse(self) -> Self {
        use Condition::*;
        [Ne, Eq, UGe, ULt, SGe, SLt][self as usize]
    }
}

/// On 32-bit lanes, unless said otherwise. A *half* is four lanes, and a *pair* two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    Add,
    Sub,
    Mul,
    /// The even lanes' unsigned products, as pairs.
    MulPairs,
    And,
    /// `!a & b`
    AndNot,
    Or,
    Xor,
    /// By a count below 32 for each lane.
    Shl,
    UShr,
    SShr,
    /// By `imm`.
    ShlBy,
    UShrBy,
    SShrBy,
    UMin,
    UMax,
    SMin,
    SMax,
    Eq,
    SGt,
    /// \[where off, where on, mask\]
    Blend,
    /// The second operand in the lanes whose bits are set in `imm`, else the first.
    Mix,
    /// \[source lanes, value\]
    Permute,
    /// \[value, source bytes\], within each half. A source with its top bit set gives zero.
    PickBytes,
    /// The four pairs that `imm` names, in two bits each.
    PermutePairs,
    /// The two of the operands' four halves that `imm` names, in four bits each.
    PickHalves,
    /// Within each half: two lanes of the first operand and two of the second, named by `imm` in two bits each.
    Shuffle,
    /// Within each half: the low, or the high, two lanes of the operands, alternately.
    ZipLow,
    ZipHigh,
    /// Within each half: the operands' lanes, which fit, as 16 bits each.
    Narrow,
    /// Eight 16-bit values in the low half, as lanes.
    Widen,
    IntToFloat,
    FloatToInt,
    /// These take, or give, their narrower values in the low half.
    IntToDouble,
    DoubleToInt,
    FloatToDouble,
    DoubleToFloat,
    HalfToFloat,
    FloatToHalf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Sqrt,
    Fma { negate_product: bool, negate_addend: bool },
    Round(Rounding),
    Eq,
    Lt,
    Le,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Load {
    /// Of this many bytes, zero-extended.
    Scalar(u8),
    Vector,
    LowHalf,
    /// \[base, index, vector\]: replaces its high half.
    HighHalf,
    /// One word into every lane.
    Splat,
    /// Eight values of this many bytes, zero-extended.
    Widened(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    Scalar(u8),
    Vector,
    LowHalf,
    HighHalf,
    /// The piece at `index` when the low half is cut into pieces of this many bytes.
    Piece {
        bytes: u8,
        index: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    Exchange,
    CompareExchange,
}

impl Op {
    pub fn result_class(self) -> Option<Class> {
        match self {
            Op::Scalar(..) | Op::SignExtend | Op::TrailingZeros | Op::Compare(..) | Op::Choose(..) => {
                Some(Class::Scalar)
            }
            Op::First | Op::MaskBits | Op::Load(Load::Scalar(_), _) | Op::Atomic(..) => Some(Class::Scalar),
            Op::Vector(_) | Op::Float(..) | Op::Splat | Op::Broadcast | Op::Load(..) | Op::Gather => {
                Some(Class::Vector)
            }
            _ => None,
        }
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        self.result_class().is_none() || matches!(self, Op::Atomic(..))
    }

    pub fn commutes(self) -> bool {
        use VectorOp::*;
        matches!(
            self,
            Op::Scalar(ScalarOp::Add | ScalarOp::Mul | ScalarOp::And | ScalarOp::Or | ScalarOp::Xor, _)
                | Op::Vector(Add | Mul | MulPairs | And | Or | Xor | UMin | UMax | SMin | SMax | Eq)
                | Op::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Eq, _)
        )
    }
}

impl Function {
    pub fn edge(&self, inst: &Inst) -> Option<&Edge> {
        matches!(inst.op, Op::Jump | Op::Branch(..)).then(|| &self.edges[inst.imm as usize])
    }

    pub fn labelled(&self, inst: &Inst) -> Option<BlockId> {
        (inst.op == Op::Label).then(|| BlockId::from_index(inst.imm as usize))
    }

    /// The registers that an instruction reads, its edge's among them.
    pub fn uses<'a>(&'a self, inst: &'a Inst) -> impl Iterator<Item = Reg> + 'a {
        let carried = self.edge(inst).map_or(&[][..], |edge| &edge.args);
        inst.args.iter().chain(carried).copied().filter(|&reg| reg > FRAME)
    }
}
