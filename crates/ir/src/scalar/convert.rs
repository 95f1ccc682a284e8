//! Conversions between integers and floats, bit casts and packing.
//!
//! A float outside an integer's range converts as on x86: to the least 32-bit integer or, where the result is unsigned
//! or narrow, by wrapping.

use super::rounding::{self, Rounding, widen};
use super::term::{Term, Terms};
use super::{Num, Prim};

const TWO_TO_31: f64 = (1u64 << 31) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;

pub(super) fn int_to_float(x: Term, signed: bool, to: Num) -> Term {
    let mode = Rounding::of(x, to);
    if to == Num::F16 {
        // What `F32` has to round is far beyond the range of `F16`.
        return rounding::convert(int_to_float(x, signed, Num::F32), to, mode);
    }
    match (x.ty, to) {
        (Num::I8 | Num::I16, _) => x.extend(Num::I32, signed).unary(Prim::IntToFloat(to)),
        (Num::I32, Num::F32) if mode != Rounding::Nearest => {
            rounding::convert(int_to_float(x, signed, Num::F64), to, mode)
        }
        (Num::I32, _) if signed => x.unary(Prim::IntToFloat(to)),
        (Num::I32, Num::F32) => int_to_float(x >> 16, true, to).fma(65536.0, int_to_float(x & 0xffff, true, to)),
        (Num::I32, _) => int_to_float(x ^ i64::from(i32::MIN), true, to).nearest() + TWO_TO_31,
        (_, Num::F32) => {
            // The bits that `F64` would drop are gathered in the last one it keeps, so that only one rounding counts.
            let sticky = (x | ((x & 0x7ff) + 0x7ff)) & !0x7ff;
            let exact = if signed { (x + (1 << 53)).below(1 << 54) } else { x.below(1 << 53) };
            rounding::convert(int_to_float(exact.select(x, sticky), signed, Num::F64), to, mode)
        }
        _ => {
            let high = Term { modes: x.modes, ..int_to_float((x >> 32).resize(Num::I32), signed, to) };
            high.fma(TWO_TO_32, int_to_float(x.resize(Num::I32), false, to))
        }
    }
}

pub(super) fn float_to_int(x: Term, signed: bool, to: Num) -> Term {
    let x = if x.ty == Num::F16 { widen(x, Num::F32) } else { x }.nearest();
    match to {
        Num::I64 => {
            let whole = widen(x, Num::F64).unary(Prim::Trunc);
            let high = (whole * TWO_TO_32.recip()).floor();
            let low = float_to_int(high.fma(-TWO_TO_32, whole), false, Num::I32);
            (float_to_int(high, signed, Num::I32).resize(to) << 32) | low.resize(to)
        }
        Num::I32 if !signed => {
            // From 2^31 up, the signed conversion gives the top bit alone.
            let small = x.unary(Prim::FloatToInt);
            small | ((x - TWO_TO_31).unary(Prim::FloatToInt) & small.sign_mask())
        }
        _ => x.unary(Prim::FloatToInt).resize(to),
    }
}

/// The same bits as scalars of another width, the low ones first.
pub(super) fn bitcast<'a>(parts: &[Term<'a>], to: Num) -> Terms<'a> {
    let (from_bits, to_bits) = (parts[0].width(), i64::from(to.bits()));
    let integer = Num::int(to.bits());
    if from_bits <= to_bits {
        let join = |group: &[Term<'a>]| {
            let low = group[0].bits().resize(integer);
            (1..).zip(&group[1..]).fold(low, |all, (at, part)| all | (part.bits().resize(integer) << (at * from_bits)))
        };
        parts.chunks((to_bits / from_bits) as usize).map(|group| join(group).cast(to)).collect()
    } else {
        let piece = |part: Term<'a>, at| if at == 0 { part } else { part >> (at * to_bits) }.resize(integer).cast(to);
        parts.iter().flat_map(|part| (0..from_bits / to_bits).map(move |at| piece(part.bits(), at))).collect()
    }
}

/// The width of each of `count` normalised fields of a word, and the field that stands for 1.
fn field(count: usize, signed: bool) -> (i64, f64) {
    let bits = 32 / count as i64;
    (bits, f64::from((1u32 << (bits - i64::from(signed))) - 1))
}

pub(super) fn pack_normalized<'a>(parts: &[Term<'a>], signed: bool) -> Terms<'a> {
    let (bits, one) = field(parts.len(), signed);
    let fields = (0..).zip(parts).map(|(at, part)| {
        let scaled = widen(*part, Num::F32).nearest().clamp(if signed { -1.0 } else { 0.0 }, 1.0) * one;
        let whole = scaled.unary(Prim::RoundEven).unary(Prim::FloatToInt);
        (if signed { whole & ((1 << bits) - 1) } else { whole }) << (at * bits)
    });
    fields.reduce(|word, field| word | field).into_iter().collect()
}

pub(super) fn unpack_normalized(word: Term, count: usize, signed: bool) -> Terms {
    let (bits, one) = field(count, signed);
    let unpack = |at| {
        if signed {
            ((word << (32 - bits - at * bits)).sar(32 - bits).unary(Prim::IntToFloat(Num::F32)) / one).max(-1.0)
        } else {
            ((word >> (at * bits)) & ((1 << bits) - 1)).unary(Prim::IntToFloat(Num::F32)) / one
        }
    };
    (0..count as i64).map(unpack).collect()
}
