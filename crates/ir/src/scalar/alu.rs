//! The primitives that an engine implements.

/// How a primitive reads its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Num {
    Bool,
    I8,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
}

impl Num {
    #[inline]
    pub const fn int(bits: u32) -> Self {
        match bits {
            8 => Num::I8,
            16 => Num::I16,
            32 => Num::I32,
            _ => Num::I64,
        }
    }

    #[inline]
    pub const fn float(bits: u32) -> Self {
        match bits {
            16 => Num::F16,
            32 => Num::F32,
            _ => Num::F64,
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Num::Bool => 1,
            Num::I8 => 8,
            Num::I16 | Num::F16 => 16,
            Num::I32 | Num::F32 => 32,
            Num::I64 | Num::F64 => 64,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Num::F16 | Num::F32 | Num::F64)
    }

    /// All of its bits set.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }
}

/// Every primitive is total: it has one result for all operands, the payload and sign of a computed NaN aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Prim {
    /// Integer arithmetic wraps.
    Add,
    Sub,
    Mul,
    /// The high half of the unsigned product.
    UMulHigh,
    /// By zero it gives all ones.
    UDiv,
    /// `UDiv` of the magnitudes, negated if the signs differ.
    SDiv,
    /// These three take bools too.
    And,
    Or,
    Xor,
    /// A shift's count is an `I32`, taken modulo the width.
    Shl,
    UShr,
    SShr,
    UMin,
    UMax,
    SMin,
    SMax,
    /// Comparisons give a bool.
    Eq,
    ULt,
    SLt,
    /// \[bool, if true, if false\], of any type.
    Select,

    /// Float arithmetic is IEEE 754's, to nearest even and with denormals. On `F16` it is `F32`'s, then rounded.
    FAdd,
    FSub,
    FMul,
    FDiv,
    Fma,
    FSqrt,
    /// `if a < b { a } else { b }`
    FMin,
    /// `if a > b { a } else { b }`
    FMax,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// False if either operand is NaN.
    FEq,
    FLt,
    FLe,

    /// To another integer width, cut or padded with zeros.
    Resize(Num),
    /// To a wider integer, padded with the sign.
    SignExtend(Num),
    /// Between `F32` and either other float type, to nearest even.
    FConvert(Num),
    /// A signed `I32` to `F32` or `F64`.
    IntToFloat(Num),
    /// An `F32` or `F64` to a signed `I32`, toward zero. NaN or out of range gives `i32::MIN`.
    FloatToInt,
}

/// Computes on one scalar for each lane, or emits code that will.
///
/// A value is only bits: an integer may be used as a float of the same width, and the other way round.
pub trait Alu {
    type Value: Copy;

    /// `bits` are zero-extended.
    fn constant(&mut self, ty: Num, bits: u64) -> Self::Value;

    /// `ty` is the type of the operands (for `Select`, of the last two).
    fn apply(&mut self, op: Prim, ty: Num, args: &[Self::Value]) -> Self::Value;
}

/// Moves values between the lanes of a subgroup.
///
/// While a subgroup operation is expanded, every primitive runs on all lanes, active or not. What the instruction's
/// operands hold in inactive lanes is arbitrary, so an expansion first replaces it, using [`active`](Self::active).
pub trait SubgroupAlu: Alu {
    /// A power of two from 4 to 64.
    fn subgroup_size(&self) -> u32;

    /// The lane's `I32` index in its subgroup.
    fn lane(&mut self) -> Self::Value;

    /// Whether the lane is running this instruction.
    fn active(&mut self) -> Self::Value;

    /// An `I64` with a bit for each active lane of the subgroup in which the bool is true.
    fn ballot(&mut self, condition: Self::Value) -> Self::Value;

    /// `value` from the lane whose `I32` index is `source`, modulo the subgroup size.
    fn shuffle(&mut self, ty: Num, value: Self::Value, source: Self::Value) -> Self::Value;

    /// `value` from the lane `source(lane)`, which is below the subgroup size: a shuffle known at compile time.
    fn permute(&mut self, ty: Num, value: Self::Value, source: &dyn Fn(u32) -> u32) -> Self::Value;
}
