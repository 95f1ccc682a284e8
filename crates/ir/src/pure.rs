//! The operations that only compute.

macro_rules! pure_operations {
    ($($arity:literal: $($name:ident)+;)+) => {
        /// An operation with the name, operands and meaning of SPIR-V's or GLSL.std.450's. As there, integer operands
        /// may differ from the result in signedness, and a shift's count in width too.
        ///
        /// `Modf` and `Frexp` are the forms that return a struct. `Bitcast` takes no pointers. `FConvert` rounds by the
        /// shader's float mode, and its variants by their `FPRoundingMode`. The dot products take vectors: packed
        /// operands are lifted through a `Bitcast`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Pure { $($($name,)+)+ }

        impl Pure {
            pub const ALL: &[Pure] = &[$($(Pure::$name,)+)+];

            pub fn name(self) -> &'static str {
                match self { $($(Pure::$name => stringify!($name),)+)+ }
            }

            pub fn arity(self) -> usize {
                match self { $($(Pure::$name)|+ => $arity,)+ }
            }
        }
    };
}

pure_operations! {
    1: SNegate Not SAbs SSign BitReverse BitCount FindILsb FindSMsb FindUMsb;
    2: IAdd ISub IMul UDiv SDiv UMod SRem SMod UMin SMin UMax SMax;
    2: IAddCarry ISubBorrow UMulExtended SMulExtended;
    2: ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic BitwiseAnd BitwiseOr BitwiseXor;
    3: UClamp SClamp BitFieldSExtract BitFieldUExtract;
    4: BitFieldInsert;
    2: SDot UDot SUDot;
    3: SDotAccSat UDotAccSat SUDotAccSat;

    1: LogicalNot Any All IsNan IsInf;
    2: LogicalAnd LogicalOr LogicalEqual LogicalNotEqual IEqual INotEqual;
    2: ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual;
    2: SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual;
    2: FOrdEqual FOrdNotEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan FOrdGreaterThanEqual;
    2: FUnordEqual FUnordNotEqual FUnordLessThan FUnordLessThanEqual FUnordGreaterThan FUnordGreaterThanEqual;

    1: FNegate FAbs FSign Round RoundEven Trunc Floor Ceil Fract Modf Frexp QuantizeToF16;
    2: FAdd FSub FMul FDiv FRem FMod FMin FMax NMin NMax Step Ldexp;
    3: Fma FClamp NClamp FMix SmoothStep;
    1: Sqrt InverseSqrt Exp Exp2 Log Log2 Radians Degrees;
    1: Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh;
    2: Pow Atan2;

    1: Length Normalize Transpose Determinant MatrixInverse;
    2: Dot Cross Distance Reflect OuterProduct;
    2: VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix;
    3: FaceForward Refract;

    1: Bitcast UConvert SConvert ConvertFToU ConvertFToS ConvertUToF ConvertSToF;
    1: FConvert FConvertToNearest FConvertTowardZero FConvertUp FConvertDown;
    1: PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 PackDouble2x32;
    1: UnpackSnorm4x8 UnpackUnorm4x8 UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 UnpackDouble2x32;
}
