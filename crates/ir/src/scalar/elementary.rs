//! The elementary functions, on `F32`.
//!
//! Each reduces its argument and evaluates one polynomial, a minimax fit of the relative error. The tests hold their
//! error bounds. Exponentials flush a denormal result to zero, as Vulkan allows under every float mode.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, LN_2, LOG2_E, PI};

use super::term::Term;
use super::{Num, Prim};

/// Added to a float of magnitude below 2^22, this rounds it to an integer and leaves that in the low bits.
const ROUNDER: f64 = (3 << 22) as f64;

/// `coefficients` start from the constant term.
fn polynomial<'a>(x: Term<'a>, coefficients: &[f64]) -> Term<'a> {
    let mut falling = coefficients.iter().rev().map(|&coefficient| x.literal(coefficient));
    let first = falling.next().unwrap_or(x);
    falling.fold(first, |sum, coefficient| sum.fma(x, coefficient))
}

/// `x + x³ P(x²)`
fn odd_polynomial<'a>(x: Term<'a>, coefficients: &[f64]) -> Term<'a> {
    let square = x * x;
    (x * square).fma(polynomial(square, coefficients), x)
}

pub(super) fn exp2(x: Term) -> Term {
    // At these limits the exponent field is all zeros or all ones: the scale is zero or infinity.
    let x = x.limit(-127.0, 128.0);
    let whole = x.floor();
    let scale = ((whole + (ROUNDER + 127.0)).bits() << 23).cast(Num::F32);
    polynomial(x - whole, &[1.0, 0.6931513, 0.24016444, 0.055799913, 0.00901703, 0.0018671302]) * scale
}

pub(super) fn exp(x: Term) -> Term {
    exp2(x * LOG2_E)
}

pub(super) fn log2(x: Term) -> Term {
    const SQRT_HALF: i64 = 0x3f35_04f3;
    const FIT: [f64; 8] =
        [1.4426949, -0.7213528, 0.48092324, -0.36023962, 0.2870987, -0.24887691, 0.23404224, -0.14581138];
    // The bits of a denormal, as an integer, are 2^149 times its value.
    let normalized = x.bits().unary(Prim::IntToFloat(Num::F32)).bits() - (149 << 23);
    let shifted = x.bits().unless(x.bits().lt(1 << 23), normalized) - SQRT_HALF;
    let exponent = shifted.sar(23).unary(Prim::IntToFloat(Num::F32));
    let excess = ((shifted & 0x7f_ffff) + SQRT_HALF).cast(Num::F32) - 1.0;
    let finite = x.lt(f64::INFINITY).select(excess.fma(polynomial(excess, &FIT), exponent), x);
    finite.unless(x.lt(0.0), f64::NAN).unless(x.eq(0.0), f64::NEG_INFINITY)
}

pub(super) fn log(x: Term) -> Term {
    log2(x) * LN_2
}

pub(super) fn pow<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    exp2(y * log2(x))
}

/// The sine of `x - half_turns × π`, negated where the integer `parity` is odd.
fn reduced_sine<'a>(x: Term<'a>, half_turns: Term<'a>, parity: Term<'a>) -> Term<'a> {
    const PI_HIGH: f64 = PI as f32 as f64;
    let reduced = half_turns.fma(PI_HIGH - PI, half_turns.fma(-PI_HIGH, x));
    // The fit is raised to reach exactly 1. The limit also serves arguments of many millions, which reduce badly.
    let sine = odd_polynomial(reduced, &[-0.1666666, 0.008333056, -0.00019808847, 2.6049e-6]).limit(-1.0, 1.0);
    (sine.bits() ^ (parity << 31)).cast(Num::F32)
}

pub(super) fn sin(x: Term) -> Term {
    let rounded = x.fma(FRAC_1_PI, ROUNDER);
    reduced_sine(x, rounded - ROUNDER, rounded.bits())
}

pub(super) fn cos(x: Term) -> Term {
    let rounded = x.fma(FRAC_1_PI, 0.5) + ROUNDER;
    reduced_sine(x, rounded - ROUNDER - 0.5, rounded.bits())
}

pub(super) fn tan(x: Term) -> Term {
    sin(x) / cos(x)
}

/// The angle whose tangent is `ratio`, which is from 0 to 1, or where `steep` holds its reciprocal.
fn quadrant_angle<'a>(ratio: Term<'a>, steep: Term<'a>) -> Term<'a> {
    const FIT: [f64; 7] = [-0.33332393, 0.19974214, -0.14041327, 0.09968472, -0.060203116, 0.024734052, -0.0048225312];
    let angle = odd_polynomial(ratio, &FIT);
    angle.unless(steep, angle.literal(FRAC_PI_2) - angle)
}

pub(super) fn atan(x: Term) -> Term {
    let size = x.abs();
    let steep = size.gt(1.0);
    quadrant_angle(size.unless(steep, size.literal(1.0) / size), steep).times_sign_of(x)
}

pub(super) fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    let (rise, run) = (y.abs(), x.abs());
    let steep = rise.gt(run);
    // Two zeros give 0 and two infinities 1, not NaN.
    let ratio = (steep.select(run, rise) / steep.select(rise, run))
        .unless(rise.eq(run), rise.gt(0.0).select(y.literal(1.0), 0.0));
    let angle = quadrant_angle(ratio, steep);
    angle.unless(x.bits().lt(0), angle.literal(PI) - angle).times_sign_of(y)
}

/// `√(1 - x²)`
fn other_leg(x: Term) -> Term {
    (-x).fma(x, 1.0).sqrt()
}

pub(super) fn asin(x: Term) -> Term {
    atan2(x, other_leg(x))
}

pub(super) fn acos(x: Term) -> Term {
    atan2(other_leg(x), x)
}

/// Half of `exp(|x|)` and half of its reciprocal.
fn half_exponentials(x: Term) -> [Term; 2] {
    let rising = exp2(x.abs().fma(LOG2_E, -1.0));
    [rising, rising.literal(0.25) / rising]
}

/// `positive` with the sign of `x`; near zero, where its formula cancels, a Taylor series instead.
fn odd_function<'a>(x: Term<'a>, positive: Term<'a>, series_below: f64, series: &[f64]) -> Term<'a> {
    x.abs().lt(series_below).select(odd_polynomial(x, series), positive.times_sign_of(x))
}

pub(super) fn sinh(x: Term) -> Term {
    let [rising, falling] = half_exponentials(x);
    odd_function(x, rising - falling, 0.5, &[1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0])
}

pub(super) fn cosh(x: Term) -> Term {
    let [rising, falling] = half_exponentials(x);
    rising + falling
}

pub(super) fn tanh(x: Term) -> Term {
    let x = x.limit(-9.5, 9.5);
    let square = x * x;
    let numerator = polynomial(square, &[1.0, 0.13377501, 0.0034912925, 2.0534128e-5, 1.32429125e-8]);
    let denominator = polynomial(square, &[1.0, 0.46710822, 0.025860922, 0.00032784243, 7.732485e-7]);
    (x * numerator / denominator).limit(-1.0, 1.0)
}

/// `log(x + √(x² + offset))`
fn area(x: Term, offset: f64) -> Term {
    // Long before the square overflows, the sum is just 2x.
    let large = x.gt(1e9);
    let logarithm = log((x + x.fma(x, offset).sqrt()).unless(large, x));
    logarithm.unless(large, logarithm + LN_2)
}

pub(super) fn asinh(x: Term) -> Term {
    odd_function(x, area(x.abs(), 1.0), 0.25, &[-1.0 / 6.0, 3.0 / 40.0, -5.0 / 112.0, 35.0 / 1152.0])
}

pub(super) fn acosh(x: Term) -> Term {
    area(x, -1.0).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Term) -> Term {
    let size = x.abs();
    let positive = log2((size + 1.0) / (size.literal(1.0) - size)) * (LN_2 / 2.0);
    odd_function(x, positive, 0.25, &[1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0])
}
