//! Float controls and directed rounding, built on primitives that only round to nearest.
//!
//! The nearest result is computed first, then moved by one unit in the last place if it fell on the wrong side.

use super::term::Term;
use super::{Num, Prim};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    Nearest,
    TowardZero,
    Up,
    Down,
}

impl Rounding {
    /// How the shader of `x` rounds results of type `ty`.
    pub fn of(x: Term, ty: Num) -> Self {
        if x.modes.of(ty).round_toward_zero { Rounding::TowardZero } else { Rounding::Nearest }
    }
}

pub(super) fn mantissa_bits(float: Num) -> i64 {
    match float {
        Num::F16 => 10,
        Num::F32 => 23,
        _ => 52,
    }
}

pub(super) fn exponent_bias(float: Num) -> i64 {
    (1 << (i64::from(float.bits()) - mantissa_bits(float) - 2)) - 1
}

/// True of zeros too.
pub(super) fn is_denormal(x: Term) -> Term {
    x.abs().bits().lt(1 << mantissa_bits(x.ty))
}

pub(super) fn flush(x: Term) -> Term {
    x.unless(is_denormal(x), x.sign_bit().cast(x.ty))
}

/// Flushes a float if its shader asks for that.
pub(super) fn flush_by_mode(x: Term) -> Term {
    if x.ty.is_float() && x.modes.of(x.ty).flush_denormals { flush(x) } else { x }
}

/// The next float toward zero where the condition holds.
fn shrink<'a>(x: Term<'a>, condition: Term<'a>) -> Term<'a> {
    x.unless(condition, (x.bits() - 1).cast(x.ty))
}

/// A primitive in a shader that rounds toward zero, which Vulkan asks of sums, differences and products.
pub(super) fn toward_zero<'a>(op: Prim, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    if !matches!(op, Prim::FAdd | Prim::FSub | Prim::FMul) {
        return a.raw(op, &[b]);
    }
    let (modes, a, b) = (a.modes, a.nearest(), b.nearest());
    let result = if a.ty == Num::F16 {
        let wide = toward_zero(op, widen(a, Num::F32), widen(b, Num::F32));
        convert(wide, Num::F16, Rounding::TowardZero)
    } else if op == Prim::FMul {
        // A negative remainder keeps its sign even if it underflows to zero.
        let product = a * b;
        let remainder = a.abs().fma(b.abs(), -product.abs());
        shrink(product, remainder.eq(remainder) & remainder.bits().lt(0))
    } else {
        let b = if op == Prim::FSub { -b } else { b };
        let (sum, swap) = (a + b, a.abs().lt(b.abs()));
        let remainder = swap.select(a, b) - (sum - swap.select(b, a));
        shrink(sum, remainder.times_sign_of(sum).lt(0.0))
    };
    Term { modes, ..result }
}

/// A float as a type that is at least as wide.
pub(super) fn widen(x: Term, to: Num) -> Term {
    match (x.ty, to) {
        _ if x.ty == to => x,
        (Num::F16, Num::F64) => widen(widen(x, Num::F32), to),
        _ => x.unary(Prim::FConvert(to)),
    }
}

/// A float as any float type.
pub(super) fn convert(x: Term, to: Num, rounding: Rounding) -> Term {
    if to.bits() >= x.ty.bits() {
        return widen(x, to);
    }
    let nearest = if (x.ty, to) == (Num::F64, Num::F16) {
        // Rounding first to the odd neighbour keeps the second rounding right.
        let cut = convert(x, Num::F32, Rounding::TowardZero);
        (cut.bits() | (!widen(cut, x.ty).eq(x)).count(Num::I32)).cast(Num::F32).unary(Prim::FConvert(to))
    } else {
        x.unary(Prim::FConvert(to))
    };
    let back = || widen(nearest, x.ty);
    let upward = || nearest.bits().sign_mask() | 1;
    match rounding {
        Rounding::Nearest => nearest,
        Rounding::TowardZero => shrink(nearest, back().abs().gt(x.abs())),
        Rounding::Up => nearest.unless(back().lt(x), (nearest.bits() + upward()).cast(to)),
        Rounding::Down => nearest.unless(back().gt(x), (nearest.bits() - upward()).cast(to)),
    }
}
