//! The opcodes that map straight onto an operation of the IR.

use spirkit_spirv::{self as spirv, Glsl, Inst};

use crate::error::{Result, malformed, unsupported};
use crate::{AtomicOp, GraphicsOp, Op, Pure, Reduction};

/// A function from SPIR-V's names to the IR's, which are the same unless both are given. With a second name, also
/// the function back.
macro_rules! mapping {
    ($name:ident, $inverse:ident: $from:ty => $to:ty; $($source:ident $(= $renamed:ident)?)+) => {
        mapping!($name: $from => $to; $($source $(= $renamed)?)+);

        pub(crate) fn $inverse(op: $to) -> Option<$from> {
            $(if op == mapping!(@pick $to, $source $(, $renamed)?) { return Some(<$from>::$source); })+
            None
        }
    };
    ($name:ident: $from:ty => $to:ty; $($source:ident $(= $renamed:ident)?)+) => {
        pub(super) fn $name(op: $from) -> Option<$to> {
            match op {
                $(<$from>::$source => Some(mapping!(@pick $to, $source $(, $renamed)?)),)+
                _ => None,
            }
        }
    };
    (@pick $to:ty, $source:ident) => { <$to>::$source };
    (@pick $to:ty, $source:ident, $renamed:ident) => { <$to>::$renamed };
}

mapping! { core, core_opcode: spirv::Op => Pure;
    SNegate Not BitReverse BitCount IAdd ISub IMul UDiv SDiv UMod SRem SMod
    IAddCarry ISubBorrow UMulExtended SMulExtended
    ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic BitwiseAnd BitwiseOr BitwiseXor
    BitFieldSExtract BitFieldUExtract BitFieldInsert SDot UDot SUDot SDotAccSat UDotAccSat SUDotAccSat
    LogicalNot Any All IsNan IsInf LogicalAnd LogicalOr LogicalEqual LogicalNotEqual IEqual INotEqual
    ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual
    FOrdEqual FOrdNotEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan FOrdGreaterThanEqual
    FUnordEqual FUnordNotEqual FUnordLessThan FUnordLessThanEqual FUnordGreaterThan FUnordGreaterThanEqual
    FNegate QuantizeToF16 FAdd FSub FMul FDiv FRem FMod FmaKHR = Fma Transpose Dot OuterProduct
    VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix
    Bitcast UConvert SConvert ConvertFToU ConvertFToS ConvertUToF ConvertSToF FConvert
}

mapping! { extended, extended_number: Glsl => Pure;
    Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract Radians Degrees
    Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2 Pow Exp Log Exp2 Log2 Sqrt InverseSqrt
    Determinant MatrixInverse ModfStruct = Modf FrexpStruct = Frexp Ldexp
    FMin UMin SMin NMin FMax UMax SMax NMax FClamp UClamp SClamp NClamp FMix Step SmoothStep Fma
    PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32
    UnpackSnorm4x8 UnpackUnorm4x8 UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 UnpackDouble2x32
    Length Distance Cross Normalize FaceForward Reflect Refract FindILsb FindSMsb FindUMsb
}

mapping! { graphics: spirv::Op => GraphicsOp;
    DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse
    DemoteToHelperInvocation = Demote IsHelperInvocationEXT = IsHelperInvocation
    BeginInvocationInterlockEXT = BeginInterlock EndInvocationInterlockEXT = EndInterlock
    ImageSparseTexelsResident = IsResident
}

mapping! { interpolation: Glsl => GraphicsOp; InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset }

mapping! { atomic: spirv::Op => AtomicOp;
    AtomicLoad = Load AtomicStore = Store AtomicExchange = Exchange AtomicCompareExchange = CompareExchange
    AtomicIIncrement = Add AtomicIDecrement = Sub AtomicIAdd = Add AtomicISub = Sub
    AtomicSMin = SMin AtomicUMin = UMin AtomicSMax = SMax AtomicUMax = UMax AtomicAnd = And AtomicOr = Or AtomicXor = Xor
    AtomicFAddEXT = FAdd AtomicFMinEXT = FMin AtomicFMaxEXT = FMax
}

mapping! { reduction: spirv::Op => Reduction;
    GroupNonUniformIAdd = IAdd GroupNonUniformFAdd = FAdd GroupNonUniformIMul = IMul GroupNonUniformFMul = FMul
    GroupNonUniformSMin = SMin GroupNonUniformUMin = UMin GroupNonUniformFMin = FMin
    GroupNonUniformSMax = SMax GroupNonUniformUMax = UMax GroupNonUniformFMax = FMax
    GroupNonUniformBitwiseAnd = And GroupNonUniformBitwiseOr = Or GroupNonUniformBitwiseXor = Xor
    GroupNonUniformLogicalAnd = And GroupNonUniformLogicalOr = Or GroupNonUniformLogicalXor = Xor
}

/// An operation that `OpSpecConstantOp` may also perform. Its operands start at `first` in `inst`.
pub(super) fn computation(op: spirv::Op, inst: Inst<'_>, first: usize) -> Result<Op> {
    let literals = |skipped: usize| inst.args().get(first + skipped..).unwrap_or_default();
    Ok(match op {
        spirv::Op::Select => Op::Select,
        spirv::Op::CompositeExtract => Op::Extract(literals(1).to_vec()),
        spirv::Op::CompositeInsert => Op::Insert(literals(2).to_vec()),
        spirv::Op::VectorShuffle => {
            let pick = |&index: &u32| (index != u32::MAX).then(|| u8::try_from(index)).transpose();
            let picks = literals(2).iter().map(pick).collect::<std::result::Result<_, _>>();
            Op::Shuffle(picks.map_err(|_| malformed("the shuffle names a component that neither vector has"))?)
        }
        _ => Op::Pure(core(op).ok_or_else(|| unsupported(op))?),
    })
}
