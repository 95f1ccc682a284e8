//! What the lane IR's instructions do. Operands are listed in brackets.
//!
//! An operation on vectors works on each 32-bit lane alone, unless said otherwise, and means what the
//! [`Prim`](spirkit_ir::scalar::Prim) of the same name does.

use super::{BlockId, Class, ConstantId, EdgeId};

/// In a [`Op::Shuffle`], a lane whose contents do not matter.
pub const ANY: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Scalar(ScalarOp, Width),
    /// From 32 bits to 64.
    SignExtend,
    /// Of 64 bits that are not all zero.
    TrailingZeros,
    /// Of two scalars, as a 32-bit bool.
    Compare(Condition, Width),
    /// \[a, b, if true, if false\]
    Choose(Condition, Width),

    Integer(IntegerOp),
    /// By a count from 1 to 31.
    ShiftBy(Shift, u8),
    /// On two vectors, or on two masks.
    Logic(LogicOp, Class),
    /// \[a, b, c\]: each bit of the result is the table's bit number `4a + 2b + c`.
    TruthTable(u8),
    Float(FloatOp, Width),
    /// Gives a mask.
    CompareIntegers(IntegerComparison),
    /// Gives a mask; of doubles, a vector with zeros or all-ones in each one's place.
    CompareFloats(FloatComparison, Width),
    Convert(Conversion),
    /// \[mask, where on, where off\]
    Blend,
    /// All-ones where the mask is on.
    MaskToVector,
    /// Of a vector of zeros and all-ones.
    VectorToMask,
    /// A scalar with a bit for each lane of a mask.
    MaskBits,

    /// A scalar's low word in every lane.
    Splat,
    /// This lane in every lane. It reads its operand from memory, which leaves the shuffle units and a register free.
    Broadcast(u8),
    /// The first lane as a scalar.
    First,
    /// \[a, b or none\]: in each lane the one that the constant names, counting through `a` and then `b`, or [`ANY`].
    Shuffle(ConstantId),
    /// \[value, source lanes\], which are taken modulo the number of lanes.
    Permute,
    /// \[value, source bytes\], within each block. A source of 0x80 gives zero.
    PickBytes,

    /// \[base, index or none\]
    Load(Load, Offset),
    /// \[base, index or none, value\]
    Store(Store, Offset),
    /// \[base, index or none\]: a hint, which is harmless at any address.
    Prefetch(Offset),
    /// \[base, signed offsets, mask\] plus this displacement: a word for each lane that is on, zero for the others. In
    /// their place it may read the word at offset zero.
    Gather(i32),
    /// \[base, signed offsets, value, mask\] plus this displacement, in the order of the lanes.
    Scatter(i32),
    /// \[base, index or none, value, expected or none\], of this many bytes. Gives the old value.
    /// It acquires and releases.
    Atomic(AtomicOp, u8, Offset),
    /// Other threads see earlier loads before later accesses, and earlier stores before later stores.
    Fence,

    Label(BlockId),
    Jump(EdgeId),
    /// \[a, b\]
    Branch(Condition, Width, EdgeId),
    /// Of the loop that this block heads.
    EndLoop(BlockId),
    /// Lets the next gang run. Every register is lost.
    Yield,
    /// Calls the runtime about the site of this number. Every register is lost.
    Call(u32),
    /// With this status.
    Return(u32),
}

/// An access reaches `base + (index << shift) + displacement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Offset {
    pub shift: u8,
    pub displacement: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    W32,
    W64,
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
        match self {
            Condition::Eq => Condition::Ne,
            Condition::Ne => Condition::Eq,
            Condition::ULt => Condition::UGe,
            Condition::UGe => Condition::ULt,
            Condition::SLt => Condition::SGe,
            Condition::SGe => Condition::SLt,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerOp {
    Add,
    Sub,
    Mul,
    UMulHigh,
    /// By a count below 32 for each lane.
    Shl,
    UShr,
    SShr,
    UMin,
    UMax,
    SMin,
    SMax,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shift {
    Left,
    Right,
    RightSigned,
    RotateLeft,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LogicOp {
    And,
    /// `!a & b`
    AndNot,
    Or,
    Xor,
}

impl LogicOp {
    pub fn apply(self, a: u32, b: u32) -> u32 {
        match self {
            LogicOp::And => a & b,
            LogicOp::AndNot => !a & b,
            LogicOp::Or => a | b,
            LogicOp::Xor => a ^ b,
        }
    }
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerComparison {
    Eq,
    ULt,
    SLt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatComparison {
    Eq,
    Lt,
    Le,
}

/// Where the two sides differ in width, the narrower values lie side by side at the start of their vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    IntToFloat,
    FloatToInt,
    IntToDouble,
    DoubleToInt,
    FloatToDouble,
    DoubleToFloat,
    HalfToFloat,
    FloatToHalf,
    /// Unsigned, from 16 bits to 32.
    Widen,
    /// The inverse, of lanes that fit.
    Narrow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Load {
    /// Of this many bytes, zero-extended.
    Scalar(u8),
    Vector,
    /// The first block of a vector, whose other lanes are undefined.
    FirstBlock,
    /// \[base, index or none, vector\]: replaces its block of this number.
    Block(u8),
    /// One word into every lane.
    Splat,
    /// The first half of a vector's bytes. The rest are undefined.
    Half,
    /// A byte for each lane, zero-extended.
    WidenedBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Store {
    Scalar(u8),
    Vector,
    /// The first half of a vector's bytes.
    Half,
    /// The block of this number.
    Block(u8),
    /// The piece at `index` when the first block is cut into pieces of 1, 2, 4 or 8 bytes.
    Piece {
        bytes: u8,
        index: u8,
    },
    /// \[base, index or none, value, mask\]: side by side, the low 1, 2 or 4 bytes of each lane that is on.
    Masked(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    Exchange,
    CompareExchange,
}

impl Op {
    /// [`Class::Mask`] stands for whatever class the machine's masks have.
    pub fn result_class(self) -> Option<Class> {
        use Op::*;
        match self {
            Scalar(..) | SignExtend | TrailingZeros | Compare(..) | Choose(..) | First | MaskBits => {
                Some(Class::Scalar)
            }
            Load(self::Load::Scalar(_), _) | Atomic(..) => Some(Class::Scalar),
            Logic(_, class) => Some(class),
            CompareIntegers(_) | CompareFloats(_, Width::W32) | VectorToMask => Some(Class::Mask),
            Integer(_)
            | ShiftBy(..)
            | TruthTable(_)
            | Float(..)
            | CompareFloats(_, Width::W64)
            | Convert(_)
            | Blend
            | MaskToVector
            | Splat
            | Broadcast(_)
            | Shuffle(_)
            | Permute
            | PickBytes
            | Load(..)
            | Gather(_) => Some(Class::Vector),
            Store(..) | Prefetch(_) | Scatter(_) | Fence => None,
            Label(_) | Jump(_) | Branch(..) | EndLoop(_) | Yield | Call(_) | Return(_) => None,
        }
    }

    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        self.result_class().is_none() || matches!(self, Op::Atomic(..))
    }

    pub fn commutes(self) -> bool {
        use IntegerOp::*;
        matches!(
            self,
            Op::Scalar(ScalarOp::Add | ScalarOp::Mul | ScalarOp::And | ScalarOp::Or | ScalarOp::Xor, _)
                | Op::Integer(Add | Mul | UMulHigh | UMin | UMax | SMin | SMax)
                | Op::Logic(LogicOp::And | LogicOp::Or | LogicOp::Xor, _)
                | Op::Float(FloatOp::Add | FloatOp::Mul, _)
                | Op::CompareIntegers(IntegerComparison::Eq)
                | Op::CompareFloats(FloatComparison::Eq, _)
        )
    }
}
