//! Every [`Pure`] operation as primitives.

use std::f64::consts::PI;

use smallvec::{SmallVec, smallvec};

use super::rounding::{self, Rounding, flush_by_mode};
use super::term::{Term, Terms, component, with_terms};
use super::{Alu, Num, Operand, Prim, Scalars, convert, elementary, float, integer, linear};
use crate::{FloatModes, Pure, Type};

/// The scalars of `op`'s result. The operands must have the types that the verifier demands.
///
/// Where the result is a struct, `result` is the type of its last member, as [`Type::computed`] gives.
pub fn expand<A: Alu + ?Sized>(
    alu: &mut A,
    op: Pure,
    args: &[Operand<A::Value>],
    result: &Type,
    modes: FloatModes,
) -> Scalars<A::Value> {
    with_terms(alu, args, modes, |_, args| with_float_controls(op, args, result))
}

impl Type {
    /// What [`expand`] needs to know of a result: a struct's last member, or any other type itself.
    pub fn computed<'a>(&'a self, types: &'a crate::Arena<Type>) -> &'a Type {
        match self {
            Type::Struct { members, .. } => members.last().map_or(self, |last| &types[last.ty]),
            _ => self,
        }
    }
}

fn with_float_controls<'a>(op: Pure, args: &[Terms<'a>], result: &Type) -> Terms<'a> {
    let modes = args[0][0].modes;
    let only_moves_bits = matches!(op, Pure::Bitcast | Pure::PackDouble2x32 | Pure::UnpackDouble2x32);
    if only_moves_bits || !modes.0.iter().any(|mode| mode.flush_denormals) {
        return whole(op, args, result);
    }
    let flushed = |terms: &Terms<'a>| terms.iter().map(|&term| flush_by_mode(Term { modes, ..term })).collect();
    flushed(&whole(op, &args.iter().map(flushed).collect::<Vec<Terms>>(), result))
}

/// The operations that see their operands whole.
fn whole<'a>(op: Pure, args: &[Terms<'a>], result: &Type) -> Terms<'a> {
    use Pure::*;
    let to = component(result);
    let (a, b) = (&args[0][..], &args[args.len().min(2) - 1][..]);
    let pairs = |split: &dyn Fn(Term<'a>, Term<'a>) -> [Term<'a>; 2]| {
        let pairs: SmallVec<[_; 4]> = a.iter().zip(b).map(|(&a, &b)| split(a, b)).collect();
        [0, 1].into_iter().flat_map(|member| pairs.iter().map(move |pair| pair[member])).collect()
    };
    let saturating_dot =
        |signed: [bool; 2]| integer::saturating_add(integer::dot(a, b, signed, to), args[2][0], signed[0]);
    match op {
        IAddCarry => pairs(&|a, b| [a + b, (!a).below(b).count(to)]),
        ISubBorrow => pairs(&|a, b| [a - b, a.below(b).count(to)]),
        UMulExtended => pairs(&|a, b| [a * b, a.binary(Prim::UMulHigh, b)]),
        SMulExtended => pairs(&|a, b| [a * b, integer::signed_high_product(a, b)]),
        Modf => pairs(&|x, _| float::split_whole(x)),
        Frexp => pairs(&|x, _| {
            let [mantissa, exponent] = float::split_exponent(x);
            [mantissa, exponent.extend(if to.is_float() { Num::I32 } else { to }, true)]
        }),

        SDot => smallvec![integer::dot(a, b, [true, true], to)],
        UDot => smallvec![integer::dot(a, b, [false, false], to)],
        SUDot => smallvec![integer::dot(a, b, [true, false], to)],
        SDotAccSat => smallvec![saturating_dot([true, true])],
        UDotAccSat => smallvec![saturating_dot([false, false])],
        SUDotAccSat => smallvec![saturating_dot([true, false])],
        Any => a.iter().copied().reduce(|a, b| a | b).into_iter().collect(),
        All => a.iter().copied().reduce(|a, b| a & b).into_iter().collect(),

        Dot => smallvec![linear::dot(a, b)],
        Length => smallvec![linear::length(a)],
        Distance => smallvec![linear::length(&a.iter().zip(b).map(|(&a, &b)| a - b).collect::<Terms>())],
        Normalize => linear::normalize(a),
        Cross => linear::cross(a, b),
        Reflect => linear::reflect(a, b),
        Refract => linear::refract(a, b, rounding::convert(args[2][0], to, Rounding::Nearest)),
        FaceForward => {
            let facing = linear::dot(&args[2], b).lt(0.0);
            a.iter().map(|&normal| facing.select(normal, -normal)).collect()
        }
        OuterProduct => linear::product(a, b, 1),
        VectorTimesMatrix => linear::product(a, b, a.len()),
        MatrixTimesVector => linear::product(a, b, b.len()),
        MatrixTimesMatrix => linear::product(a, b, a.len() / rows(result)),
        Transpose => linear::transpose(a, a.len() / rows(result)),
        Determinant => smallvec![linear::determinant(a)],
        MatrixInverse => linear::inverse(a),

        Bitcast | PackDouble2x32 | UnpackDouble2x32 => convert::bitcast(a, to),
        PackSnorm4x8 | PackSnorm2x16 => convert::pack_normalized(a, true),
        PackUnorm4x8 | PackUnorm2x16 => convert::pack_normalized(a, false),
        UnpackSnorm4x8 => convert::unpack_normalized(a[0], 4, true),
        UnpackUnorm4x8 => convert::unpack_normalized(a[0], 4, false),
        UnpackSnorm2x16 => convert::unpack_normalized(a[0], 2, true),
        UnpackUnorm2x16 => convert::unpack_normalized(a[0], 2, false),
        PackHalf2x16 => {
            let half = |&x| flush_by_mode(rounding::convert(x, Num::F16, Rounding::of(x, Num::F16)));
            convert::bitcast(&a.iter().map(half).collect::<Terms>(), to)
        }
        UnpackHalf2x16 => {
            let flushes = [Num::F16, to].iter().any(|&ty| a[0].modes.of(ty).flush_denormals);
            let single = |half| rounding::widen(if flushes { rounding::flush(half) } else { half }, to);
            convert::bitcast(a, Num::F16).into_iter().map(single).collect()
        }

        // A scalar operand stands for each component.
        _ => (0..args.iter().map(|arg| arg.len()).max().unwrap_or(0))
            .map(|at| {
                let operand = |index: usize| args.get(index).map_or(a[0], |arg| arg[at % arg.len()]);
                by_component(op, std::array::from_fn(operand), to)
            })
            .collect(),
    }
}

fn rows(matrix: &Type) -> usize {
    if let Type::Matrix { rows, .. } = *matrix { rows.into() } else { 1 }
}

/// The operations that work on each component alone.
fn by_component<'a>(op: Pure, [a, b, c, d]: [Term<'a>; 4], to: Num) -> Term<'a> {
    use Pure::*;
    let single = |x: Term<'a>| rounding::convert(x.nearest(), Num::F32, Rounding::Nearest);
    let binary = |function: fn(Term<'a>, Term<'a>) -> Term<'a>| {
        rounding::convert(function(single(a), single(b)), to, Rounding::Nearest)
    };
    let unary = |function: fn(Term<'a>) -> Term<'a>| rounding::convert(function(single(a)), to, Rounding::Nearest);
    match op {
        SNegate | FNegate => -a,
        Not | LogicalNot => !a,
        SAbs | FAbs => a.abs(),
        SSign => a.clamp(-1, 1),
        BitReverse => integer::reverse_bits(a),
        BitCount => integer::count_bits(a).resize(to),
        FindILsb => integer::lowest_bit(a).extend(to, true),
        FindUMsb => integer::highest_bit(a).extend(to, true),
        FindSMsb => integer::highest_bit(a ^ a.sign_mask()).extend(to, true),
        IAdd | FAdd => a + b,
        ISub | FSub => a - b,
        IMul | FMul | VectorTimesScalar | MatrixTimesScalar => a * b,
        UDiv | FDiv => a / b,
        SDiv => a.binary(Prim::SDiv, b),
        UMod => a - a / b * b,
        SRem => integer::signed_remainder(a, b),
        SMod => integer::signed_modulo(a, b),
        UMin => a.binary(Prim::UMin, b),
        UMax => a.binary(Prim::UMax, b),
        UClamp => a.binary(Prim::UMax, b).binary(Prim::UMin, c),
        // A NaN gives way to the second operand, which is where shaders put the bound.
        SMin | FMin => a.min(b),
        SMax | FMax => a.max(b),
        SClamp | FClamp => a.clamp(b, c),
        ShiftLeftLogical => a.shift(Prim::Shl, b),
        ShiftRightLogical => a.shift(Prim::UShr, b),
        ShiftRightArithmetic => a.shift(Prim::SShr, b),
        BitwiseAnd | LogicalAnd => a & b,
        BitwiseOr | LogicalOr => a | b,
        BitwiseXor | LogicalNotEqual => a ^ b,
        BitFieldSExtract => integer::extract_field(a, b, c, true),
        BitFieldUExtract => integer::extract_field(a, b, c, false),
        BitFieldInsert => integer::insert_field(a, b, c, d),

        IsNan => !a.eq(a),
        IsInf => a.abs().eq(f64::INFINITY),
        LogicalEqual | IEqual | FOrdEqual => a.eq(b),
        INotEqual | FUnordNotEqual => !a.eq(b),
        ULessThan => a.below(b),
        ULessThanEqual => !b.below(a),
        UGreaterThan => b.below(a),
        UGreaterThanEqual => !a.below(b),
        SLessThan | FOrdLessThan => a.lt(b),
        SLessThanEqual | FOrdLessThanEqual => a.le(b),
        SGreaterThan | FOrdGreaterThan => b.lt(a),
        SGreaterThanEqual | FOrdGreaterThanEqual => b.le(a),
        FOrdNotEqual => a.lt(b) | b.lt(a),
        FUnordEqual => !(a.lt(b) | b.lt(a)),
        FUnordLessThan => !b.le(a),
        FUnordLessThanEqual => !b.lt(a),
        FUnordGreaterThan => !a.le(b),
        FUnordGreaterThanEqual => !a.lt(b),

        FSign => float::sign(a),
        Round | RoundEven => a.unary(Prim::RoundEven),
        Trunc => a.unary(Prim::Trunc),
        Floor => a.floor(),
        Ceil => a.unary(Prim::Ceil),
        Fract => a - a.floor(),
        QuantizeToF16 => float::quantize_to_half(a),
        FRem => float::remainder(a, b, Prim::Trunc),
        FMod => float::remainder(a, b, Prim::Floor),
        NMin => float::min_number(a, b),
        NMax => float::max_number(a, b),
        NClamp => float::min_number(float::max_number(a, b), c),
        Step => a.literal(1.0).unless(b.lt(a), 0.0),
        Ldexp => float::scale(a, b),
        Fma => a.fma(b, c),
        FMix => b.fma(c, a * (c.literal(1.0) - c)),
        SmoothStep => float::smooth_step(a, b, c),
        Sqrt => a.sqrt(),
        InverseSqrt => a.literal(1.0) / a.sqrt(),
        Radians => a * (PI / 180.0),
        Degrees => a * (180.0 / PI),

        Exp => unary(elementary::exp),
        Exp2 => unary(elementary::exp2),
        Log => unary(elementary::log),
        Log2 => unary(elementary::log2),
        Sin => unary(elementary::sin),
        Cos => unary(elementary::cos),
        Tan => unary(elementary::tan),
        Asin => unary(elementary::asin),
        Acos => unary(elementary::acos),
        Atan => unary(elementary::atan),
        Sinh => unary(elementary::sinh),
        Cosh => unary(elementary::cosh),
        Tanh => unary(elementary::tanh),
        Asinh => unary(elementary::asinh),
        Acosh => unary(elementary::acosh),
        Atanh => unary(elementary::atanh),
        Pow => binary(elementary::pow),
        Atan2 => binary(elementary::atan2),

        UConvert => a.resize(to),
        SConvert => a.extend(to, true),
        ConvertFToU => convert::float_to_int(a, false, to),
        ConvertFToS => convert::float_to_int(a, true, to),
        ConvertUToF => convert::int_to_float(a, false, to),
        ConvertSToF => convert::int_to_float(a, true, to),
        FConvert => rounding::convert(a, to, Rounding::of(a, to)),
        FConvertToNearest => rounding::convert(a, to, Rounding::Nearest),
        FConvertTowardZero => rounding::convert(a, to, Rounding::TowardZero),
        FConvertUp => rounding::convert(a, to, Rounding::Up),
        FConvertDown => rounding::convert(a, to, Rounding::Down),
        _ => unreachable!("{op:?} takes its operands whole"),
    }
}
