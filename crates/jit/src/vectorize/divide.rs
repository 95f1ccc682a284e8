//! Division of words, for which no machine has a vector instruction.

use spirkit_ir::scalar::Prim;

use super::Vectorizer;
use super::arithmetic::SIGN;
use crate::lanes::Width::{W32, W64};
use crate::lanes::{Condition, FloatOp, Op, Reg, Rounding, ScalarOp, Test};

impl Vectorizer<'_> {
    pub(super) fn divide_scalars(&mut self, a: Reg, b: Reg) -> Reg {
        if let Some(divisor @ 1..) = self.b.known(b) {
            return self.divide_by_constant(a, divisor as u32, u32::MAX);
        }
        let [zero, one, ones] = [0, 1, !0].map(|bits| self.b.word(bits));
        let by_zero = Test(Condition::Eq, W32, b, zero);
        let divisor = self.b.choose(by_zero, one, b);
        let quotient = self.b.scalar(ScalarOp::UDiv, W32, a, divisor);
        self.b.choose(by_zero, ones, quotient)
    }

    /// In `f64`, which holds every quotient closely enough. Adding 2^52 puts an integer in a double's low word.
    pub(super) fn divide_vectors(&mut self, a: Reg, b: Reg) -> Reg {
        const EXPONENT: u32 = ((1u64 << 52) as f64).to_bits().wrapping_shr(32) as u32;
        let (exponent, offset) = (self.b.filled(EXPONENT), self.b.lanes(|lane| lane as u32 % 2 * EXPONENT));
        let [a_raised, b_raised] = [a, b].map(|operand| self.zip(operand, exponent));
        let quotients = [0, 1].map(|half| {
            let operands =
                [a_raised, b_raised].map(|raised| self.b.pure(Op::Float(FloatOp::Sub, W64), &[raised[half], offset]));
            let quotient = self.b.pure(Op::Float(FloatOp::Div, W64), &operands);
            let whole = self.b.pure(Op::Float(FloatOp::Round(Rounding::Down), W64), &[quotient]);
            self.b.pure(Op::Float(FloatOp::Add, W64), &[whole, offset])
        });
        let (quotient, by_zero) = (self.unzip(quotients, 0), self.integer_by(Prim::Eq, b, 0));
        self.integer(Prim::Or, quotient, by_zero)
    }

    pub(super) fn signed_division(&mut self, a: Reg, b: Reg) -> Reg {
        let negate_if = |this: &mut Self, sign, value| {
            let flipped = this.integer(Prim::Xor, value, sign);
            this.integer(Prim::Sub, flipped, sign)
        };
        let [sign_a, sign_b] = [a, b].map(|operand| self.integer_by(Prim::SShr, operand, 31));
        let (a, b) = (negate_if(self, sign_a, a), negate_if(self, sign_b, b));
        let (quotient, sign) = (self.bounded(Prim::UDiv, a, b, SIGN), self.integer(Prim::Xor, sign_a, sign_b));
        negate_if(self, sign, quotient)
    }

    /// Multiplies by a reciprocal, rounded up, that is exact for every dividend up to `bound`.
    pub(super) fn divide_by_constant(&mut self, dividend: Reg, divisor: u32, bound: u32) -> Reg {
        let shift = divisor.ilog2();
        if divisor.is_power_of_two() {
            return self.integer_by(Prim::UShr, dividend, shift);
        }
        let reciprocal = |shift: u32| (1u128 << shift).div_ceil(divisor.into());
        let is_exact =
            |shift: u32| (reciprocal(shift) * u128::from(divisor) - (1 << shift)) * u128::from(bound) < 1 << shift;
        if let Some(shift) =
            (shift..32).find(|&shift| is_exact(shift) && reciprocal(shift) * u128::from(bound) < 1 << 32)
        {
            let product = self.integer_by(Prim::Mul, dividend, reciprocal(shift) as u32);
            return self.integer_by(Prim::UShr, product, shift);
        }
        if is_exact(32 + shift) {
            let high = self.integer_by(Prim::UMulHigh, dividend, reciprocal(32 + shift) as u32);
            return self.integer_by(Prim::UShr, high, shift);
        }
        // The reciprocal has 33 bits. Its top bit adds the dividend, which is halved first so as not to overflow.
        let high = self.integer_by(Prim::UMulHigh, dividend, reciprocal(33 + shift) as u32);
        let excess = self.integer(Prim::Sub, dividend, high);
        let halved = self.integer_by(Prim::UShr, excess, 1);
        let sum = self.integer(Prim::Add, halved, high);
        self.integer_by(Prim::UShr, sum, shift)
    }
}
