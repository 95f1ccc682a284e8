//! Unsigned division of 64-bit integers, through doubles.
//!
//! A product with the divisor's reciprocal, made a little too small, falls short of the quotient by under one part in
//! 2^49. So a second such estimate, of what the first one left, falls short by at most one, and a comparison settles it.

use spirkit_ir::scalar::{Alu, Num, Prim};

use super::{Bits, Builder};

/// Outweighs four roundings: of both operands, of the reciprocal and of the product.
const UNDERESTIMATE: f64 = 1.0 - 1.0 / (1u64 << 50) as f64;
const WORD: f64 = (1u64 << 32) as f64;
/// Added to a whole number below it, this puts that number in a double's low bits.
const LOW_BITS: f64 = (1u64 << 52) as f64;

impl Builder {
    /// Division by zero gives all ones.
    pub(super) fn long_divide(&mut self, dividend: Bits, divisor: Bits) -> Bits {
        if let Some(power) = self.known_bits(divisor).filter(|divisor| divisor.is_power_of_two()) {
            let count = self.word(power.ilog2());
            return self.long_shift(Prim::UShr, dividend, count);
        }
        let (scope, done) = self.open_scope();
        let highs = self.int(Prim::Or, dividend.high, divisor.high);
        let both_fit_a_word = self.int_by(Prim::Eq, highs, 0);
        if let Some(opened) = self.open_when(both_fit_a_word) {
            let quotient = vec![self.int(Prim::UDiv, dividend.low, divisor.low), self.int_by(Prim::Eq, divisor.low, 0)];
            self.jump(done, quotient);
            self.close_when(opened, both_fit_a_word);
        }
        if !self.has_ended() {
            let quotient = self.divide_by_estimates(dividend, divisor);
            self.jump(done, vec![quotient.low, quotient.high]);
        }
        self.close_scope(scope, done).map_or(dividend, |words| Bits { low: words[0], high: words[1] })
    }

    fn divide_by_estimates(&mut self, dividend: Bits, divisor: Bits) -> Bits {
        let operands = [self.double(UNDERESTIMATE), self.long_to_double(divisor)];
        let reciprocal = self.apply(Prim::FDiv, Num::F64, &operands);
        let estimate = |this: &mut Self, dividend| {
            let dividend = this.long_to_double(dividend);
            this.apply(Prim::FMul, Num::F64, &[dividend, reciprocal])
        };
        let remainder = |this: &mut Self, dividend, quotient| {
            let taken = this.apply(Prim::Mul, Num::I64, &[quotient, divisor]);
            this.apply(Prim::Sub, Num::I64, &[dividend, taken])
        };
        let first = estimate(self, dividend);
        let first = self.double_to_long(first);
        let left = remainder(self, dividend, first);
        let second = estimate(self, left);
        let (_, second) = self.floor_to_word(second);
        let left = remainder(self, left, second);

        // A true bool is -1.
        let is_exact = self.apply(Prim::ULt, Num::I64, &[left, divisor]).low;
        let one_more = self.int_by(Prim::Add, is_exact, 1);
        let rest = self.int(Prim::Add, second.low, one_more);
        let (rest, zero) = (self.bits(rest), self.constant(Num::I64, 0));
        let quotient = self.apply(Prim::Add, Num::I64, &[first, rest]);
        let by_zero = self.apply(Prim::Eq, Num::I64, &[divisor, zero]).low;
        self.apply(Prim::Or, Num::I64, &[quotient, Bits { low: by_zero, high: by_zero }])
    }

    fn double(&mut self, value: f64) -> Bits {
        self.constant(Num::F64, value.to_bits())
    }

    /// Rounds once. Each word is first laid under an exponent that makes it exact.
    fn long_to_double(&mut self, value: Bits) -> Bits {
        let high = Bits { low: value.high, ..self.double(LOW_BITS * WORD) };
        let low = Bits { low: value.low, ..self.double(LOW_BITS) };
        let both_offsets = self.double(LOW_BITS * WORD + LOW_BITS);
        let high = self.apply(Prim::FSub, Num::F64, &[high, both_offsets]);
        self.apply(Prim::FAdd, Num::F64, &[high, low])
    }

    /// Rounds down.
    fn double_to_long(&mut self, value: Bits) -> Bits {
        let [down, back] = [WORD.recip(), -WORD].map(|factor| self.double(factor));
        let words = self.apply(Prim::FMul, Num::F64, &[value, down]);
        let (whole_words, high) = self.floor_to_word(words);
        let rest = self.apply(Prim::Fma, Num::F64, &[whole_words, back, value]);
        Bits { low: self.floor_to_word(rest).1.low, high: high.low }
    }

    /// The whole part of a double below 2^32, as a double and as an integer.
    fn floor_to_word(&mut self, value: Bits) -> (Bits, Bits) {
        let (whole, offset) = (self.apply(Prim::Floor, Num::F64, &[value]), self.double(LOW_BITS));
        let word = self.apply(Prim::FAdd, Num::F64, &[whole, offset]).low;
        (whole, self.bits(word))
    }
}
