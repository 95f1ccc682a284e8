//! Typed values with operators, so that expansions read as formulas.
//!
//! An engine's values are numbered on the way in, so the expansions are compiled once, not once for each engine.

use std::cell::RefCell;
use std::ops;

use smallvec::SmallVec;

use super::{Alu, Num, Operand, Prim, Scalars, float_bits, rounding};
use crate::{FloatModes, Type};

/// An [`Alu`] whose values are positions in a list of another's.
pub(super) struct Numbered<'a, A: Alu + ?Sized> {
    pub alu: &'a mut A,
    pub values: SmallVec<[A::Value; 32]>,
}

impl<A: Alu + ?Sized> Numbered<'_, A> {
    pub fn number(&mut self, value: A::Value) -> usize {
        self.values.push(value);
        self.values.len() - 1
    }
}

impl<A: Alu + ?Sized> Alu for Numbered<'_, A> {
    type Value = usize;

    fn constant(&mut self, ty: Num, bits: u64) -> usize {
        let value = self.alu.constant(ty, bits);
        self.number(value)
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[usize]) -> usize {
        let args: SmallVec<[A::Value; 3]> = args.iter().map(|&arg| self.values[arg]).collect();
        let value = self.alu.apply(op, ty, &args);
        self.number(value)
    }
}

pub(super) type SharedAlu<'a> = &'a RefCell<dyn Alu<Value = usize> + 'a>;
pub(super) type Terms<'a> = Scalars<Term<'a>>;

/// Runs `body` on the operands as terms, and gives its results as the engine's values.
pub(super) fn with_terms<'e, A: Alu + ?Sized>(
    alu: &'e mut A,
    args: &[Operand<A::Value>],
    modes: FloatModes,
    body: impl for<'a> FnOnce(&'a RefCell<Numbered<'e, A>>, &[Terms<'a>]) -> Terms<'a>,
) -> Scalars<A::Value> {
    let shared = RefCell::new(Numbered { alu, values: SmallVec::new() });
    let terms = |arg: &Operand<A::Value>| {
        let ty = component(arg.ty);
        let term = |&value| Term { alu: &shared, id: shared.borrow_mut().number(value), ty, modes };
        arg.scalars.iter().map(term).collect()
    };
    let args: SmallVec<[Terms; 3]> = args.iter().map(terms).collect();
    let results = body(&shared, &args);
    results.iter().map(|result| shared.borrow().values[result.id]).collect()
}

/// The type of each scalar of a scalar, vector or matrix.
pub(super) fn component(ty: &Type) -> Num {
    ty.scalar().map_or(Num::I32, |scalar| scalar.num())
}

/// One scalar. Operators choose the integer or float primitive by its type; shifts are logical.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub alu: SharedAlu<'a>,
    pub id: usize,
    pub ty: Num,
    /// How arithmetic on it rounds. Results inherit the modes of their first operand.
    pub modes: FloatModes,
}

/// A term, or a literal that takes the type of the term it meets.
pub(super) trait Like<'a>: Copy {
    fn like(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Like<'a> for Term<'a> {
    fn like(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Like<'a> for f64 {
    fn like(self, other: Term<'a>) -> Term<'a> {
        other.constant(other.ty, float_bits(other.ty, self))
    }
}

impl<'a> Like<'a> for i64 {
    fn like(self, other: Term<'a>) -> Term<'a> {
        other.constant(other.ty, self as u64)
    }
}

impl<'a> Term<'a> {
    pub fn constant(self, ty: Num, bits: u64) -> Self {
        Self { id: self.alu.borrow_mut().constant(ty, bits & ty.mask()), ty, ..self }
    }

    /// A constant of the same type.
    pub fn literal(self, value: impl Like<'a>) -> Self {
        value.like(self)
    }

    /// The primitive itself, whatever the rounding mode.
    pub fn raw(self, op: Prim, rest: &[Self]) -> Self {
        let mut args = [self.id; 3];
        for (arg, term) in args[1..].iter_mut().zip(rest) {
            *arg = term.id;
        }
        Self { id: self.alu.borrow_mut().apply(op, self.ty, &args[..=rest.len()]), ty: op.result(self.ty), ..self }
    }

    pub fn unary(self, op: Prim) -> Self {
        self.raw(op, &[])
    }

    pub fn binary(self, op: Prim, other: impl Like<'a>) -> Self {
        let other = other.like(self);
        if self.rounds_toward_zero() { rounding::toward_zero(op, self, other) } else { self.raw(op, &[other]) }
    }

    fn rounds_toward_zero(self) -> bool {
        self.ty.is_float() && self.modes.of(self.ty).round_toward_zero
    }

    /// The same value, on which arithmetic rounds to nearest.
    pub fn nearest(self) -> Self {
        Self { modes: FloatModes::default(), ..self }
    }

    /// The same bits, as another type of that width.
    pub fn cast(self, ty: Num) -> Self {
        Self { ty, ..self }
    }

    pub fn bits(self) -> Self {
        if self.ty.is_float() { self.cast(Num::int(self.ty.bits())) } else { self }
    }

    pub fn width(self) -> i64 {
        self.ty.bits().into()
    }

    /// `self * factor + addend`, fused unless the rounding mode forbids it.
    pub fn fma(self, factor: impl Like<'a>, addend: impl Like<'a>) -> Self {
        if self.rounds_toward_zero() {
            return self * factor + addend;
        }
        self.raw(Prim::Fma, &[factor.like(self), addend.like(self)])
    }

    /// Called on the condition.
    pub fn select(self, if_true: Self, if_false: impl Like<'a>) -> Self {
        let args = [self.id, if_true.id, if_false.like(if_true).id];
        Self { id: self.alu.borrow_mut().apply(Prim::Select, if_true.ty, &args), ..if_true }
    }

    /// `self`, or `instead` where the condition holds.
    pub fn unless(self, condition: Self, instead: impl Like<'a>) -> Self {
        Self { modes: self.modes, ..condition.select(instead.like(self), self) }
    }

    pub fn eq(self, other: impl Like<'a>) -> Self {
        match self.ty {
            Num::Bool => !(self ^ other),
            ty => self.raw(if ty.is_float() { Prim::FEq } else { Prim::Eq }, &[other.like(self)]),
        }
    }

    /// Of floats or signed integers, as are the other comparisons, `min`, `max` and `clamp`.
    pub fn lt(self, other: impl Like<'a>) -> Self {
        self.raw(if self.ty.is_float() { Prim::FLt } else { Prim::SLt }, &[other.like(self)])
    }

    pub fn gt(self, other: impl Like<'a>) -> Self {
        other.like(self).lt(self)
    }

    pub fn le(self, other: impl Like<'a>) -> Self {
        if self.ty.is_float() { self.raw(Prim::FLe, &[other.like(self)]) } else { !self.gt(other) }
    }

    /// Unsigned less-than.
    pub fn below(self, other: impl Like<'a>) -> Self {
        self.raw(Prim::ULt, &[other.like(self)])
    }

    /// `other` if either is NaN.
    pub fn min(self, other: impl Like<'a>) -> Self {
        self.raw(if self.ty.is_float() { Prim::FMin } else { Prim::SMin }, &[other.like(self)])
    }

    /// `other` if either is NaN.
    pub fn max(self, other: impl Like<'a>) -> Self {
        self.raw(if self.ty.is_float() { Prim::FMax } else { Prim::SMax }, &[other.like(self)])
    }

    /// A NaN becomes `low`.
    pub fn clamp(self, low: impl Like<'a>, high: impl Like<'a>) -> Self {
        self.max(low).min(high)
    }

    /// Clamps a float, keeping a NaN.
    pub fn limit(self, low: f64, high: f64) -> Self {
        self.literal(high).min(self.literal(low).max(self))
    }

    /// The top bit alone, as an integer.
    pub fn sign_bit(self) -> Self {
        self.bits() & (1 << (self.width() - 1))
    }

    pub fn abs(self) -> Self {
        if self.ty.is_float() { (self.bits() & !(1 << (self.width() - 1))).cast(self.ty) } else { self.max(-self) }
    }

    /// A float, negated if the sign bit of `other` is set.
    pub fn times_sign_of(self, other: Self) -> Self {
        (self.bits() ^ other.sign_bit()).cast(self.ty)
    }

    pub fn sqrt(self) -> Self {
        self.unary(Prim::FSqrt)
    }

    pub fn floor(self) -> Self {
        self.unary(Prim::Floor)
    }

    /// A shift by a count of any integer type.
    pub fn shift(self, op: Prim, count: Self) -> Self {
        self.raw(op, &[count.resize(Num::I32)])
    }

    /// An arithmetic shift to the right.
    pub fn sar(self, count: i64) -> Self {
        self.raw(Prim::SShr, &[self.constant(Num::I32, count as u64)])
    }

    /// All ones if it is negative, else zero.
    pub fn sign_mask(self) -> Self {
        self.sar(self.width() - 1)
    }

    /// An integer at another width, cut or padded with zeros.
    pub fn resize(self, to: Num) -> Self {
        if to == self.ty { self } else { self.unary(Prim::Resize(to)) }
    }

    /// An integer at another width, keeping its value if that fits.
    pub fn extend(self, to: Num, signed: bool) -> Self {
        if signed && to.bits() > self.ty.bits() { self.unary(Prim::SignExtend(to)) } else { self.resize(to) }
    }

    /// 1 or 0 for a bool.
    pub fn count(self, ty: Num) -> Self {
        self.select(self.constant(ty, 1), 0)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $integer:ident $float:ident;)+) => {$(
        impl<'a, T: Like<'a>> ops::$trait<T> for Term<'a> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(if self.ty.is_float() { Prim::$float } else { Prim::$integer }, other)
            }
        }
    )+};
}

operators! {
    Add add Add FAdd;
    Sub sub Sub FSub;
    Mul mul Mul FMul;
    Div div UDiv FDiv;
    BitAnd bitand And And;
    BitOr bitor Or Or;
    BitXor bitxor Xor Xor;
}

impl ops::Shl<i64> for Term<'_> {
    type Output = Self;

    fn shl(self, count: i64) -> Self {
        self.raw(Prim::Shl, &[self.constant(Num::I32, count as u64)])
    }
}

impl ops::Shr<i64> for Term<'_> {
    type Output = Self;

    fn shr(self, count: i64) -> Self {
        self.raw(Prim::UShr, &[self.constant(Num::I32, count as u64)])
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() {
            (self.bits() ^ (1 << (self.width() - 1))).cast(self.ty)
        } else {
            self.literal(0) - self
        }
    }
}
