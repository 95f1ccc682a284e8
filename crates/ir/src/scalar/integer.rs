//! Integer operations that take more than one primitive.

use super::term::Term;
use super::{Num, Prim};

/// A remainder with the sign of `a`.
pub(super) fn signed_remainder<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    a - a.binary(Prim::SDiv, b) * b
}

/// A remainder with the sign of `b`.
pub(super) fn signed_modulo<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let remainder = signed_remainder(a, b);
    (remainder + (b & (remainder ^ b).sign_mask())).unless(remainder.eq(0), 0)
}

pub(super) fn signed_high_product<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    a.binary(Prim::UMulHigh, b) - (a.sign_mask() & b) - (b.sign_mask() & a)
}

pub(super) fn saturating_add<'a>(a: Term<'a>, b: Term<'a>, signed: bool) -> Term<'a> {
    if !signed {
        return a + b.binary(Prim::UMin, !a);
    }
    let sum = a + b;
    sum.unless(((sum ^ a) & (sum ^ b)).lt(0), a.sign_mask() ^ (a.ty.mask() >> 1) as i64)
}

/// Runs of `run` ones and as many zeros, from the low end.
const fn stripes(run: i64) -> i64 {
    (u64::MAX / ((1 << run) + 1)) as i64
}

pub(super) fn reverse_bits(x: Term) -> Term {
    let runs = (0..x.width().ilog2()).map(|level| 1 << level);
    runs.fold(x, |x, run| ((x >> run) & stripes(run)) | ((x & stripes(run)) << run))
}

fn halves(x: Term) -> [Term; 2] {
    [x.resize(Num::I32), (x >> 32).resize(Num::I32)]
}

/// As an `I32`.
pub(super) fn count_bits(x: Term) -> Term {
    if x.ty == Num::I64 {
        let [low, high] = halves(x).map(count_bits);
        return low + high;
    }
    let x = x.resize(Num::I32);
    let pairs = x - ((x >> 1) & stripes(1));
    let nibbles = (pairs & stripes(2)) + ((pairs >> 2) & stripes(2));
    (((nibbles + (nibbles >> 4)) & stripes(4)) * 0x0101_0101) >> 24
}

/// The `I32` position of the highest bit set, or -1.
pub(super) fn highest_bit(x: Term) -> Term {
    if x.ty == Num::I64 {
        let [low, high] = halves(x).map(highest_bit);
        return high.lt(0).select(low, high + 32);
    }
    // It is the exponent of the float, which cannot round up once the next bit is clear.
    let x = x.resize(Num::I32);
    let float = (x & !(x >> 1)).unary(Prim::IntToFloat(Num::F32));
    ((float.bits() >> 23) - 127).clamp(-1, 31)
}

/// The `I32` position of the lowest bit set, or -1.
pub(super) fn lowest_bit(x: Term) -> Term {
    highest_bit(x & -x)
}

/// The low `count` bits of a `ty`, where `count` may be its whole width.
pub(super) fn low_mask(ty: Num, count: Term) -> Term {
    let count = count.resize(Num::I32);
    count.below(i64::from(ty.bits())).select(count.constant(ty, 1).shift(Prim::Shl, count) - 1, -1)
}

pub(super) fn extract_field<'a>(base: Term<'a>, offset: Term<'a>, count: Term<'a>, signed: bool) -> Term<'a> {
    if !signed {
        return base.shift(Prim::UShr, offset) & low_mask(base.ty, count);
    }
    let count = count.resize(Num::I32);
    let unused = count.literal(base.width()) - count;
    base.shift(Prim::Shl, unused - offset.resize(Num::I32)).shift(Prim::SShr, unused).unless(count.eq(0), 0)
}

pub(super) fn insert_field<'a>(base: Term<'a>, field: Term<'a>, offset: Term<'a>, count: Term<'a>) -> Term<'a> {
    // With masks alone, so that the checker sees which bits of an unset base are replaced.
    let mask = low_mask(base.ty, count).shift(Prim::Shl, offset);
    (base & !mask) | (field.shift(Prim::Shl, offset) & mask)
}

pub(super) fn dot<'a>(a: &[Term<'a>], b: &[Term<'a>], signed: [bool; 2], to: Num) -> Term<'a> {
    let product = |at: usize| a[at].extend(to, signed[0]) * b[at].extend(to, signed[1]);
    (1..a.len()).fold(product(0), |sum, at| sum + product(at))
}
