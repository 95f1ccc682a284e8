//! Short names for the primitives that image instructions, and the fixed-function steps of drawing, are made of.

use std::cell::{RefCell, RefMut};

use spirkit_ir::scalar::{Alu, Num, Prim, float_bits};
use spirkit_ir::{Scalar, ScalarKind};

use super::Compare;

/// Takes `&self`, so that expressions can nest. Integers are `I32` and floats `F32`, unless a type is given.
pub struct Math<'a, A>(RefCell<&'a mut A>);

macro_rules! primitives {
    ($($ty:ident: $($name:ident($($arg:ident),+) = $prim:expr),+;)+) => {$($(
        pub fn $name(&self, $($arg: A::Value),+) -> A::Value {
            use Prim::*;
            self.apply($prim, Num::$ty, &[$($arg),+])
        }
    )+)+};
}

impl<'a, A: Alu> Math<'a, A> {
    pub fn new(alu: &'a mut A) -> Self {
        Self(RefCell::new(alu))
    }

    pub fn alu(&self) -> RefMut<'_, &'a mut A> {
        self.0.borrow_mut()
    }

    pub fn apply(&self, op: Prim, ty: Num, args: &[A::Value]) -> A::Value {
        self.alu().apply(op, ty, args)
    }

    pub fn constant(&self, ty: Num, bits: u64) -> A::Value {
        self.alu().constant(ty, bits)
    }

    pub fn int(&self, value: u32) -> A::Value {
        self.constant(Num::I32, value.into())
    }

    pub fn float(&self, value: f32) -> A::Value {
        self.constant(Num::F32, value.to_bits().into())
    }

    pub fn one(&self, scalar: Scalar) -> A::Value {
        let ty = scalar.num();
        self.constant(ty, if ty.is_float() { float_bits(ty, 1.0) } else { 1 })
    }

    primitives! {
        Bool: both(a, b) = And, either(a, b) = Or;
        I32: add(a, b) = Add, sub(a, b) = Sub, mul(a, b) = Mul, div(a, b) = UDiv, and(a, b) = And, or(a, b) = Or,
            xor(a, b) = Xor,
            shl(a, b) = Shl, shr(a, b) = UShr, signed_shr(a, b) = SShr, min(a, b) = UMin, max(a, b) = UMax,
            signed_min(a, b) = SMin, signed_max(a, b) = SMax, equal(a, b) = Eq, below(a, b) = ULt,
            to_float(a) = IntToFloat(Num::F32), select(condition, a, b) = Select;
        F32: fadd(a, b) = FAdd, fsub(a, b) = FSub, fmul(a, b) = FMul, fdiv(a, b) = FDiv, fma(a, b, c) = Fma,
            fmin(a, b) = FMin, fmax(a, b) = FMax, floor(a) = Floor, ceil(a) = Ceil, round(a) = RoundEven,
            fequal(a, b) = FEq, fless(a, b) = FLt, fat_most(a, b) = FLe, to_int(a) = FloatToInt,
            fselect(condition, a, b) = Select;
    }

    pub fn not(&self, condition: A::Value) -> A::Value {
        self.apply(Prim::Xor, Num::Bool, &[condition, self.constant(Num::Bool, 1)])
    }

    /// The bits of `set` where `mask` has ones, and those of `clear` elsewhere.
    pub fn mix_bits(&self, mask: A::Value, set: A::Value, clear: A::Value) -> A::Value {
        self.xor(clear, self.and(mask, self.xor(set, clear)))
    }

    /// Of floats, or of unsigned integers.
    pub fn compare(&self, compare: Compare, ty: Num, reference: A::Value, stored: A::Value) -> A::Value {
        let is_float = ty.is_float();
        let less = |a, b| self.apply(if is_float { Prim::FLt } else { Prim::ULt }, ty, &[a, b]);
        let at_most = |a, b| if is_float { self.apply(Prim::FLe, ty, &[a, b]) } else { self.not(less(b, a)) };
        let equal = || self.apply(if is_float { Prim::FEq } else { Prim::Eq }, ty, &[reference, stored]);
        match compare {
            Compare::Never => self.constant(Num::Bool, 0),
            Compare::Always => self.constant(Num::Bool, 1),
            Compare::Less => less(reference, stored),
            Compare::LessOrEqual => at_most(reference, stored),
            Compare::Greater => less(stored, reference),
            Compare::GreaterOrEqual => at_most(stored, reference),
            Compare::Equal => equal(),
            Compare::NotEqual => self.not(equal()),
        }
    }

    pub fn abs(&self, value: A::Value) -> A::Value {
        self.and(value, self.int(u32::MAX >> 1))
    }

    pub fn negate(&self, value: A::Value) -> A::Value {
        self.apply(Prim::Xor, Num::I32, &[value, self.int(1 << 31)])
    }

    /// NaN gives `low`.
    pub fn clamp(&self, value: A::Value, low: A::Value, high: A::Value) -> A::Value {
        self.fmin(self.fmax(value, low), high)
    }

    /// To another width. Between a float and an integer, which Vulkan leaves undefined, bits pass unchanged.
    pub fn convert(&self, value: A::Value, from: Scalar, to: Scalar) -> A::Value {
        if from.bits == to.bits {
            value
        } else if from.kind == ScalarKind::Float && to.kind == ScalarKind::Float {
            let step =
                |value, from, to| if from == to { value } else { self.apply(Prim::FConvert(to), from, &[value]) };
            step(step(value, from.num(), Num::F32), Num::F32, to.num())
        } else {
            let extends_sign = from.kind == ScalarKind::Signed && to.bits > from.bits;
            let resize = if extends_sign { Prim::SignExtend } else { Prim::Resize };
            self.apply(resize(Num::int(to.bits.into())), Num::int(from.bits.into()), &[value])
        }
    }
}
