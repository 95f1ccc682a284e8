//! The types of the operations that only compute.

use std::borrow::Cow;

use smallvec::SmallVec;
use spirkit_spirv::Diagnostic;
use spirkit_spirv::limits::MAX_TYPE_DEPTH;

use crate::error::{Result, malformed};
use crate::scalar::Num;
use crate::{Op, Pure, Shader, Type, TypeId};

/// A numeric type, less its signedness.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Signless {
    pub num: Num,
    pub extent: Extent,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// A scalar is a vector of one.
    Vector(u8),
    Matrix {
        columns: u8,
        rows: u8,
    },
    Cooperative {
        rows: u32,
        columns: u32,
    },
}

impl Signless {
    pub const BOOL: Self = Self::vector(Num::Bool, 1);

    pub const fn vector(num: Num, size: u8) -> Self {
        Self { num, extent: Extent::Vector(size) }
    }

    pub fn of(ty: &Type) -> Option<Self> {
        let extent = match *ty {
            Type::Vector { size, .. } => Extent::Vector(size),
            Type::Matrix { columns, rows, .. } => Extent::Matrix { columns, rows },
            Type::CooperativeMatrix { rows, columns, .. } => Extent::Cooperative { rows, columns },
            _ => Extent::Vector(1),
        };
        Some(Self { num: ty.scalar()?.num(), extent })
    }

    pub fn is_integer(self) -> bool {
        !self.num.is_float() && self.num != Num::Bool
    }

    pub fn is_scalar_integer(self) -> bool {
        self.is_integer() && self.extent == Extent::Vector(1)
    }

    /// The size of a scalar or vector.
    pub fn size(self) -> Option<u8> {
        if let Extent::Vector(size) = self.extent { Some(size) } else { None }
    }

    fn component(self) -> Self {
        Self::vector(self.num, 1)
    }

    fn with(self, num: Num) -> Self {
        Self { num, ..self }
    }
}

/// The error for an instruction whose types are wrong.
pub(super) fn mismatch(shader: &Shader, op: &Op, args: &[TypeId], results: &[TypeId]) -> Box<Diagnostic> {
    let list = |types: &[TypeId]| {
        let names: Vec<_> = types.iter().take(8).map(|&ty| shader.type_name(ty)).collect();
        if names.is_empty() { "nothing".into() } else { names.join(", ") + if types.len() > 8 { ", ..." } else { "" } }
    };
    malformed(format_args!("this {} cannot take {} and give {}", op.name(), list(args), list(results)))
}

pub(crate) fn check_computation(shader: &Shader, op: &Op, args: &[TypeId], result: TypeId) -> Result {
    if computation_fits(shader, op, args, result) == Some(true) {
        Ok(())
    } else {
        Err(mismatch(shader, op, args, &[result]))
    }
}

pub(super) fn computation_fits(shader: &Shader, op: &Op, args: &[TypeId], result: TypeId) -> Option<bool> {
    let types = &shader.types;
    let signless = |ty: TypeId| Signless::of(&types[ty]);
    let is_part = |whole: TypeId, path: &[u32], part: TypeId| {
        let found = path.iter().try_fold(Cow::Borrowed(&types[whole]), |ty, &index| types.part(&ty, index));
        (1..=MAX_TYPE_DEPTH).contains(&path.len()) && found.as_deref() == Some(&types[part])
    };
    let is_vector = |ty: TypeId| matches!(types[ty], Type::Vector { .. });
    Some(match (op, args) {
        (&Op::Pure(op), _) if args.len() == op.arity() => {
            let args = args.iter().map(|&arg| signless(arg)).collect::<Option<SmallVec<[_; 4]>>>()?;
            match &types[result] {
                Type::Struct { members, .. } if members.len() == 2 => {
                    pair_fits(op, &args, [signless(members[0].ty)?, signless(members[1].ty)?])
                }
                _ => pure_fits(op, &args, signless(result)?),
            }
        }
        (Op::Select, &[condition, first, second]) => {
            let condition = signless(condition)?;
            let is_by_component = is_vector(result) && condition == signless(result)?.with(Num::Bool);
            (condition == Signless::BOOL || is_by_component) && first == result && second == result
        }
        (Op::Construct, _) => match types[result] {
            Type::Vector { scalar, size } => {
                let sizes = args.iter().map(|&arg| types[arg].components().filter(|part| part.0 == scalar));
                sizes.map(|part| Some(usize::from(part?.1))).sum::<Option<usize>>()? == size.into()
            }
            Type::CooperativeMatrix { .. } => args.len() == 1 && is_part(result, &[0], args[0]),
            ref ty => {
                ty.part_count()? as usize == args.len()
                    && args.iter().zip(0..).all(|(&arg, at)| is_part(result, &[at], arg))
            }
        },
        (Op::Extract(path), &[whole]) => is_part(whole, path, result),
        (Op::Insert(path), &[whole, part]) => whole == result && is_part(whole, path, part),
        (Op::ExtractDynamic, &[vector, index]) => {
            is_vector(vector) && is_part(vector, &[0], result) && signless(index)?.is_scalar_integer()
        }
        (Op::InsertDynamic, &[vector, part, index]) => {
            is_vector(vector) && vector == result && is_part(vector, &[0], part) && signless(index)?.is_scalar_integer()
        }
        (Op::Shuffle(picks), &[first, second]) if [first, second, result].into_iter().all(is_vector) => {
            let [first, second, result] = [first, second, result].map(|ty| types[ty].components());
            let ((scalar, first), (same, second)) = (first?, second?);
            scalar == same
                && result? == (scalar, picks.len().try_into().ok()?)
                && picks.iter().flatten().all(|&pick| pick < first + second)
        }
        (Op::Recast, &[from]) => match (&types[from], &types[result]) {
            (&Type::PackedVector { scalar, size }, plain) | (plain, &Type::PackedVector { scalar, size }) => {
                *plain == Type::Vector { scalar, size }
            }
            _ => is_alike(shader, from, result),
        },
        _ => false,
    })
}

/// Whether two types differ only in names, signedness and the constants behind lengths.
fn is_alike(shader: &Shader, a: TypeId, b: TypeId) -> bool {
    a == b
        || match (&shader.types[a], &shader.types[b]) {
            (Type::Struct { members: a, .. }, Type::Struct { members: b, .. }) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_alike(shader, a.ty, b.ty))
            }
            (&Type::Array { element: a, length, .. }, &Type::Array { element: b, length: other, .. }) => {
                length == other && is_alike(shader, a, b)
            }
            (a, b) => Signless::of(a).is_some() && Signless::of(a) == Signless::of(b),
        }
}

/// The operations that give a struct of two.
fn pair_fits(op: Pure, args: &[Signless], [first, second]: [Signless; 2]) -> bool {
    first.size().is_some()
        && args.iter().all(|&arg| arg == first)
        && match op {
            Pure::IAddCarry | Pure::ISubBorrow | Pure::UMulExtended | Pure::SMulExtended => {
                first.is_integer() && first == second
            }
            Pure::Modf => first.num.is_float() && first == second,
            Pure::Frexp => first.num.is_float() && second.is_integer() && first.extent == second.extent,
            _ => false,
        }
}

fn pure_fits(op: Pure, args: &[Signless], result: Signless) -> bool {
    use Pure::*;
    let (a, b, last) = (args[0], args[1 % args.len()], args[args.len() - 1]);
    let all = |it: Signless| args.iter().all(|&arg| arg == it);
    let is_float = a.num.is_float();
    // Componentwise operations take scalars and vectors; the plainest also take cooperative matrices.
    let (is_vector, is_flat) = (a.size().is_some(), !matches!(a.extent, Extent::Matrix { .. }));
    let same_extent = a.extent == result.extent;
    let packs = |from: Signless, to: Signless| (a, result) == (from, to);
    let [word, double] = [Num::I32, Num::F64].map(|num| Signless::vector(num, 1));
    match op {
        SNegate | IAdd | ISub | IMul | UDiv | SDiv => is_flat && a.is_integer() && all(result),
        Not | SAbs | SSign | BitReverse | UMod | SRem | SMod | UMin | SMin | UMax | SMax | BitwiseAnd | BitwiseOr
        | BitwiseXor | UClamp | SClamp => is_vector && a.is_integer() && all(result),
        BitCount | FindILsb | FindSMsb | FindUMsb => is_vector && a.is_integer() && result.is_integer() && same_extent,
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
            is_vector && a.is_integer() && a == result && b.is_integer() && b.extent == a.extent
        }
        BitFieldSExtract | BitFieldUExtract | BitFieldInsert => {
            let (values, field) = args.split_at(args.len() - 2);
            is_vector
                && a.is_integer()
                && values.iter().all(|&it| it == result)
                && field.iter().all(|it| it.is_scalar_integer())
        }
        SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => {
            let fits = result.is_scalar_integer() && result.num.bits() >= a.num.bits();
            is_vector && a.is_integer() && a == b && fits && (args.len() == 2 || last == result)
        }

        LogicalNot | LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual => {
            is_vector && a.num == Num::Bool && all(result)
        }
        Any | All => is_vector && a.num == Num::Bool && result == Signless::BOOL,
        IEqual | INotEqual | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual | SLessThan
        | SLessThanEqual | SGreaterThan | SGreaterThanEqual => {
            is_vector && a.is_integer() && all(a) && result == a.with(Num::Bool)
        }
        IsNan
        | IsInf
        | FOrdEqual
        | FOrdNotEqual
        | FOrdLessThan
        | FOrdLessThanEqual
        | FOrdGreaterThan
        | FOrdGreaterThanEqual
        | FUnordEqual
        | FUnordNotEqual
        | FUnordLessThan
        | FUnordLessThanEqual
        | FUnordGreaterThan
        | FUnordGreaterThanEqual => is_vector && is_float && all(a) && result == a.with(Num::Bool),

        FNegate | FAdd | FSub | FMul | FDiv => is_flat && is_float && all(result),
        FAbs | FSign | Round | RoundEven | Trunc | Floor | Ceil | Fract | FRem | FMod | FMin | FMax | NMin | NMax
        | Step | Fma | FClamp | NClamp | FMix | SmoothStep | Sqrt | InverseSqrt | Normalize | Reflect | FaceForward => {
            is_vector && is_float && all(result)
        }
        Exp | Exp2 | Log | Log2 | Radians | Degrees | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh
        | Asinh | Acosh | Atanh | Pow | Atan2 => is_vector && matches!(a.num, Num::F16 | Num::F32) && all(result),
        QuantizeToF16 => is_vector && a.num == Num::F32 && a == result,
        Ldexp => is_vector && is_float && a == result && b.is_integer() && b.extent == a.extent,
        Length | Distance | Dot => is_vector && is_float && all(a) && result == a.component(),
        Cross => a.size() == Some(3) && is_float && all(result),
        Refract => is_vector && is_float && a == b && a == result && last.num.is_float() && last.size() == Some(1),
        VectorTimesScalar => is_vector && is_float && a == result && b == a.component(),
        MatrixTimesScalar => !is_vector && a.num != Num::Bool && a == result && b == a.component(),
        Transpose | Determinant | MatrixInverse | OuterProduct | VectorTimesMatrix | MatrixTimesVector
        | MatrixTimesMatrix => {
            is_float
                && b.num == a.num
                && result.num == a.num
                && matrix_result(op, a.extent, b.extent) == Some(result.extent)
        }

        Bitcast => {
            let bits = |it: Signless| it.size().map(|size| it.num.bits() * u32::from(size));
            let fits = if is_vector {
                bits(a) == bits(result)
            } else {
                is_flat && same_extent && a.num.bits() == result.num.bits()
            };
            fits && a.num != Num::Bool && result.num != Num::Bool
        }
        UConvert | SConvert => is_flat && same_extent && a.is_integer() && result.is_integer(),
        ConvertFToU | ConvertFToS => is_flat && same_extent && is_float && result.is_integer(),
        ConvertUToF | ConvertSToF => is_flat && same_extent && a.is_integer() && result.num.is_float(),
        FConvert | FConvertToNearest | FConvertTowardZero | FConvertUp | FConvertDown => {
            is_flat && same_extent && is_float && result.num.is_float()
        }
        PackSnorm4x8 | PackUnorm4x8 => packs(Signless::vector(Num::F32, 4), word),
        PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => packs(Signless::vector(Num::F32, 2), word),
        PackDouble2x32 => packs(Signless::vector(Num::I32, 2), double),
        UnpackSnorm4x8 | UnpackUnorm4x8 => packs(word, Signless::vector(Num::F32, 4)),
        UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => packs(word, Signless::vector(Num::F32, 2)),
        UnpackDouble2x32 => packs(double, Signless::vector(Num::I32, 2)),
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended | Modf | Frexp => false,
    }
}

fn matrix_result(op: Pure, a: Extent, b: Extent) -> Option<Extent> {
    use Extent::{Matrix, Vector};
    match (op, a, b) {
        (Pure::Transpose, Matrix { columns, rows }, _) => Some(Matrix { columns: rows, rows: columns }),
        (Pure::Determinant, Matrix { columns, rows }, _) if columns == rows => Some(Vector(1)),
        (Pure::MatrixInverse, Matrix { columns, rows }, _) if columns == rows => Some(a),
        (Pure::OuterProduct, Vector(rows), Vector(columns)) => Some(Matrix { columns, rows }),
        (Pure::VectorTimesMatrix, Vector(size), Matrix { columns, rows }) if size == rows => Some(Vector(columns)),
        (Pure::MatrixTimesVector, Matrix { columns, rows }, Vector(size)) if size == columns => Some(Vector(rows)),
        (Pure::MatrixTimesMatrix, Matrix { columns: inner, rows }, Matrix { columns, rows: other })
            if inner == other =>
        {
            Some(Matrix { columns, rows })
        }
        _ => None,
    }
}
