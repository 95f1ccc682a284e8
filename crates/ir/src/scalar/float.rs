//! Float operations that are exact, or defined by a formula.

use super::rounding::{self, Rounding, exponent_bias, mantissa_bits};
use super::term::Term;
use super::{Num, Prim};

/// The lesser, or the one that is not NaN.
pub(super) fn min_number<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    b.eq(b).select(a.min(b), a)
}

/// The greater, or the one that is not NaN.
pub(super) fn max_number<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    b.eq(b).select(a.max(b), a)
}

pub(super) fn sign(x: Term) -> Term {
    x.abs().gt(0.0).select(x.literal(1.0).times_sign_of(x), 0.0)
}

/// The product is not fused, so that a quotient rounded up to a whole number does not leave a remainder of the wrong sign.
pub(super) fn remainder<'a>(a: Term<'a>, b: Term<'a>, to_whole: Prim) -> Term<'a> {
    a - b * (a / b).unary(to_whole)
}

pub(super) fn smooth_step<'a>(low: Term<'a>, high: Term<'a>, x: Term<'a>) -> Term<'a> {
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * t.fma(-2.0, 3.0)
}

/// The fraction and the whole part, both with the sign of `x`.
pub(super) fn split_whole(x: Term) -> [Term; 2] {
    let whole = x.unary(Prim::Trunc);
    [(x - whole).abs().unless(x.eq(whole), 0.0).times_sign_of(x), whole]
}

/// A mantissa from a half up to one, and its `I32` exponent. Zeros, infinities and NaNs stay, with exponent zero.
pub(super) fn split_exponent(x: Term) -> [Term; 2] {
    let (mantissa, half) = (mantissa_bits(x.ty), exponent_bias(x.ty) - 1);
    let small = rounding::is_denormal(x);
    let normal = x.unless(small, x.nearest() * (1u64 << mantissa) as f64);
    let stored = (normal.abs().bits() >> mantissa).resize(Num::I32);
    let exponent = (stored - half).unless(small, stored - (half + mantissa));
    let fraction = normal.sign_bit() | (normal.bits() & ((1 << mantissa) - 1)) | (half << mantissa);
    let ordinary = x.abs().gt(0.0) & x.abs().lt(f64::INFINITY);
    [ordinary.select(fraction.cast(x.ty), x), ordinary.select(exponent, 0)]
}

/// `x` times two to a signed integer's power.
pub(super) fn scale<'a>(x: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    if x.ty == Num::F16 {
        return rounding::convert(scale(rounding::widen(x, Num::F32), exponent), x.ty, Rounding::of(x, x.ty));
    }
    // Three factors span every float. The extreme one comes last, so that only it rounds.
    let bias = exponent_bias(x.ty);
    let exponent = if exponent.ty == Num::I64 { exponent.clamp(-4 * bias, 4 * bias) } else { exponent };
    let mut rest = exponent.extend(Num::I32, true);
    let factors = [(); 3].map(|()| {
        let step = rest.clamp(1 - bias, bias);
        rest = rest - step;
        ((step + bias).resize(x.bits().ty) << mantissa_bits(x.ty)).cast(x.ty)
    });
    x * factors[2] * factors[1] * factors[0]
}

pub(super) fn quantize_to_half(x: Term) -> Term {
    rounding::widen(rounding::flush(rounding::convert(x, Num::F16, Rounding::Nearest)), x.ty)
}
