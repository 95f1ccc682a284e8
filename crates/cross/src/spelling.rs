//! How a target writes the operations that it has as they are, and what the targets agree on.

use spirkit_ir::{Edit, Editor, Function, Inst, Op, Pure, Reduction, Scalar, ScalarKind, Shader, SubgroupOp, Type};

use crate::emit::Name;
use crate::refusal::Result;

/// What a target can compute.
pub trait Operations {
    /// Replaces or refuses an instruction in a way of the target's own. `None` leaves it to its spelling, or else to
    /// the shared polyfills.
    fn lower(&self, editor: &mut Editor, inst: &Inst) -> Result<Option<Edit>>;

    fn spelling(&self, op: &Op, types: Types) -> Option<Spelling>;

    /// Whether a bit cast may change the width of components in any way, not just between a word and two halves.
    fn casts_between_widths(&self) -> bool {
        false
    }

    fn signature(&self, op: &Op) -> Signature {
        common_signature(op)
    }
}

/// What a spelling may depend on. Whatever is no number counts as a bool.
#[derive(Clone, Copy)]
pub struct Types {
    /// The components of the first operand.
    pub operand: Scalar,
    pub is_vector: bool,
    pub result: Scalar,
}

impl Types {
    pub fn of(shader: &Shader, function: &Function, inst: &Inst) -> Self {
        let [operand, result] =
            [inst.args.first(), inst.results.first()].map(|value| Some(&shader.types[function.values[*value?].ty]));
        let scalar = |ty: Option<&Type>| ty.and_then(Type::scalar).unwrap_or(Scalar::BOOL);
        Self {
            operand: scalar(operand),
            is_vector: matches!(operand, Some(Type::Vector { .. })),
            result: scalar(result),
        }
    }

    /// Whether a bit cast only changes signedness.
    pub fn are_like_integers(self) -> bool {
        self.operand.is_integer() && self.result.is_integer() && self.operand.bits == self.result.bits
    }
}

/// With operands `a`, `b` and `c` and a result of type `T`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `-a`
    Prefix(&'static str),
    /// `a + b`
    Infix(Operator),
    /// `a ? b : c`
    Conditional,
    /// `name(a, b, c)`, and then the size of a subgroup operation's clusters.
    Call(Name),
    /// `name(c, b, a)`
    Reversed(&'static str),
    /// `name<T>(a)`
    Generic(&'static str),
    /// `T(a)`
    Conversion,
}

pub fn named(name: impl Into<Name>) -> Option<Spelling> {
    Some(Spelling::Call(name.into()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// C's operator. There is none for the other unordered comparisons, since only `!=` holds of a NaN.
pub fn operator(op: Pure) -> Option<Operator> {
    use Pure::*;
    Some(match op {
        IAdd | FAdd => Operator::Add,
        ISub | FSub => Operator::Subtract,
        IMul | FMul | VectorTimesScalar | MatrixTimesScalar => Operator::Multiply,
        VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix => Operator::Multiply,
        UDiv | SDiv | FDiv => Operator::Divide,
        UMod => Operator::Remainder,
        ShiftLeftLogical => Operator::ShiftLeft,
        ShiftRightLogical | ShiftRightArithmetic => Operator::ShiftRight,
        BitwiseAnd => Operator::BitAnd,
        BitwiseOr => Operator::BitOr,
        BitwiseXor => Operator::BitXor,
        LogicalAnd => Operator::And,
        LogicalOr => Operator::Or,
        LogicalEqual | IEqual | FOrdEqual => Operator::Equal,
        LogicalNotEqual | INotEqual | FUnordNotEqual => Operator::NotEqual,
        ULessThan | SLessThan | FOrdLessThan => Operator::Less,
        ULessThanEqual | SLessThanEqual | FOrdLessThanEqual => Operator::LessOrEqual,
        UGreaterThan | SGreaterThan | FOrdGreaterThan => Operator::Greater,
        UGreaterThanEqual | SGreaterThanEqual | FOrdGreaterThanEqual => Operator::GreaterOrEqual,
        _ => return None,
    })
}

/// The spelling that most targets have. Each overrides it where it differs.
pub fn common_spelling(op: Pure, types: Types) -> Option<Spelling> {
    use Pure::*;
    named(match op {
        SNegate | FNegate => return Some(Spelling::Prefix("-")),
        Not => return Some(Spelling::Prefix("~")),
        LogicalNot => return Some(Spelling::Prefix("!")),
        UConvert | SConvert | ConvertFToU | ConvertFToS | ConvertUToF | ConvertSToF | FConvert | FConvertToNearest => {
            return Some(Spelling::Conversion);
        }
        Bitcast if types.are_like_integers() => return Some(Spelling::Conversion),
        Length | Normalize | Distance | Dot | Reflect | Refract | FaceForward if !types.is_vector => return None,
        SAbs | FAbs => "abs",
        SSign | FSign => "sign",
        UMin | SMin | FMin => "min",
        UMax | SMax | FMax => "max",
        UClamp | SClamp | FClamp => "clamp",
        Any => "any",
        All => "all",
        IsNan => "isnan",
        IsInf => "isinf",
        Round | RoundEven => "round",
        Trunc => "trunc",
        Floor => "floor",
        Ceil => "ceil",
        Fract => "fract",
        Sqrt => "sqrt",
        InverseSqrt => "rsqrt",
        Exp => "exp",
        Exp2 => "exp2",
        Log => "log",
        Log2 => "log2",
        Pow => "pow",
        Sin => "sin",
        Cos => "cos",
        Tan => "tan",
        Asin => "asin",
        Acos => "acos",
        Atan => "atan",
        Atan2 => "atan2",
        Sinh => "sinh",
        Cosh => "cosh",
        Tanh => "tanh",
        Asinh => "asinh",
        Acosh => "acosh",
        Atanh => "atanh",
        Radians => "radians",
        Degrees => "degrees",
        Step => "step",
        SmoothStep => "smoothstep",
        FMix => "mix",
        Fma => "fma",
        Ldexp => "ldexp",
        Length => "length",
        Normalize => "normalize",
        Distance => "distance",
        Dot => "dot",
        Cross => "cross",
        Reflect => "reflect",
        Refract => "refract",
        FaceForward => "faceforward",
        Transpose => "transpose",
        Determinant => "determinant",
        _ => return operator(op).map(Spelling::Infix),
    })
}

/// The type that an integer operand or result must have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    Any,
    Kind(ScalarKind),
    Exactly(Scalar),
    /// The result's.
    Result,
    /// That of the first integer operand which is not a constant.
    Operand,
}

pub const SIGNED: Wants = Wants::Kind(ScalarKind::Signed);
pub const UNSIGNED: Wants = Wants::Kind(ScalarKind::Unsigned);
pub const I32: Wants = Wants::Exactly(Scalar::I32);
pub const U32: Wants = Wants::Exactly(Scalar::U32);

/// What the operands want, and then the result. Operands that are left out take any type.
pub type Signature = (&'static [Wants], Wants);

pub fn common_signature(op: &Op) -> Signature {
    use Pure::*;
    use Wants::{Any, Operand, Result};
    match *op {
        Op::Pure(op) => match op {
            SNegate | Not | BitReverse | IAdd | ISub | IMul | BitwiseAnd | BitwiseOr | BitwiseXor
            | ShiftLeftLogical | MatrixTimesScalar => (&[Result, Result], Any),
            UDiv | UMod | UMin | UMax | UClamp | FindUMsb => (&[UNSIGNED; 3], UNSIGNED),
            SDiv | SRem | SMin | SMax | SClamp | SAbs | SSign | FindSMsb => (&[SIGNED; 3], SIGNED),
            ShiftRightLogical => (&[UNSIGNED, Result], UNSIGNED),
            ShiftRightArithmetic => (&[SIGNED, Result], SIGNED),
            BitCount | FindILsb => (&[Operand], Operand),
            BitFieldInsert => (&[Result, Result, U32, U32], Any),
            BitFieldUExtract => (&[UNSIGNED, U32, U32], UNSIGNED),
            BitFieldSExtract => (&[SIGNED, U32, U32], SIGNED),
            IEqual | INotEqual => (&[Operand; 2], Any),
            ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual | UConvert | ConvertUToF | PackDouble2x32
            | UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => {
                (&[UNSIGNED; 2], Any)
            }
            SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual | SConvert | ConvertSToF => {
                (&[SIGNED; 2], Any)
            }
            ConvertFToU | UnpackDouble2x32 | PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16
            | PackHalf2x16 => (&[], UNSIGNED),
            ConvertFToS => (&[], SIGNED),
            Ldexp => (&[Any, I32], Any),
            _ => (&[], Any),
        },
        Op::Subgroup(op) => match op {
            SubgroupOp::Arithmetic(Reduction::SMin | Reduction::SMax, _) => (&[SIGNED], SIGNED),
            SubgroupOp::Arithmetic(Reduction::UMin | Reduction::UMax, _) => (&[UNSIGNED], UNSIGNED),
            SubgroupOp::Ballot | SubgroupOp::Partition => (&[], UNSIGNED),
            SubgroupOp::InverseBallot | SubgroupOp::BallotBitExtract => (&[UNSIGNED, U32], Any),
            SubgroupOp::BallotBitCount(_) | SubgroupOp::BallotFindLsb | SubgroupOp::BallotFindMsb => (&[UNSIGNED], U32),
            SubgroupOp::Partitioned(Reduction::SMin | Reduction::SMax, _) => (&[SIGNED, UNSIGNED], SIGNED),
            SubgroupOp::Partitioned(Reduction::UMin | Reduction::UMax, _) => (&[UNSIGNED; 2], UNSIGNED),
            _ => (&[Result, U32], Any),
        },
        Op::Graphics(_) => (&[Any, I32], Any),
        Op::IntToPointer => (&[UNSIGNED], Any),
        Op::PointerToInt => (&[], UNSIGNED),
        _ => (&[], Any),
    }
}

/// The word for a reduction in the names of subgroup functions.
pub fn reduction_name(reduction: Reduction) -> &'static str {
    match reduction {
        Reduction::IAdd | Reduction::FAdd => "Add",
        Reduction::IMul | Reduction::FMul => "Mul",
        Reduction::SMin | Reduction::UMin | Reduction::FMin => "Min",
        Reduction::SMax | Reduction::UMax | Reduction::FMax => "Max",
        Reduction::And => "And",
        Reduction::Or => "Or",
        Reduction::Xor => "Xor",
    }
}
