//! Guesses that a varying index is regular after all, and gives the tests that prove it at run time.
//!
//! A quotient, a shift or a mask of an affine value is affine unless a part's lanes straddle a carry, and a clamp
//! usually changes nothing. Where a test fails, the access takes its general path.

use spirkit_ir::scalar::{Num, Prim};

use super::arithmetic::SIGN;
use super::{Parts, Vectorizer, stepping};
use crate::analysis::{Shape, Shapes};
use crate::kernel::{self, Value, evaluate, is_comparison};
use crate::lanes::Width::{W32, W64};
use crate::lanes::{Condition, IntegerComparison, Op, ScalarOp, Test};

/// How many operations of one index are looked through.
const MAX_OPERATIONS: usize = 32;
/// Offsets from a part's first lane stay below this, so that sums with them cannot wrap.
const MAX_OFFSET: u32 = 1 << 24;

/// With a smaller divisor, some part of a gang too often has two quotients.
const MIN_PARTS_PER_QUOTIENT: u32 = 16;

/// Lanes further apart than this are being hashed, not walked.
const MAX_LOW_BITS_REACH: u32 = 64;

/// In each part, a scalar plus a constant for each lane.
#[derive(Clone)]
pub struct Linear {
    pub scalars: Parts,
    /// For each lane of the gang. That of a part's first lane is zero.
    pub offsets: Vec<u32>,
}

impl Linear {
    pub fn is_flat(&self) -> bool {
        self.offsets.iter().all(|&offset| offset == 0)
    }
}

/// What has been presumed for one access.
#[derive(Default)]
pub struct Presumption {
    pub tests: Vec<Test>,
    seen: Vec<(Value, Linear)>,
    operations: usize,
}

impl Vectorizer<'_> {
    /// `None` if the value varies.
    pub(super) fn linear(&mut self, value: Value) -> Option<Linear> {
        let pattern = match self.shapes.of_value(value) {
            Shape::Varying { .. } => return None,
            Shape::Rows { step } => {
                return Some(Linear { scalars: self.rows(value), offsets: self.steps_in_each_part(step) });
            }
            Shape::Affine { pattern, .. } => pattern,
            Shape::Splat => Shapes::FLAT,
        };
        let parts = self.shapes.patterns[pattern].chunks(self.width());
        let offsets = parts.flat_map(|part| part.iter().map(|lane| lane.wrapping_sub(part[0]))).collect();
        Some(Linear { scalars: self.rows(value), offsets })
    }

    fn steps_in_each_part(&self, step: u32) -> Vec<u32> {
        (0..self.gang.lanes() as usize).map(|lane| stepping(step)(lane % self.width())).collect()
    }

    pub(super) fn presume(&mut self, value: Value, presumption: &mut Presumption) -> Option<Linear> {
        let seen = presumption.seen.iter().find(|seen| seen.0 == value).map(|seen| seen.1.clone());
        if let Some(linear) = seen.or_else(|| self.linear(value)) {
            return Some(linear);
        }
        presumption.operations += 1;
        let (tests, seen) = (presumption.tests.len(), presumption.seen.len());
        let linear = self.through_operation(value, presumption).or_else(|| {
            presumption.tests.truncate(tests);
            presumption.seen.truncate(seen);
            self.by_comparing_lanes(value, &mut presumption.tests)
        })?;
        presumption.seen.push((value, linear.clone()));
        Some(linear)
    }

    fn by_comparing_lanes(&mut self, value: Value, tests: &mut Vec<Test>) -> Option<Linear> {
        // A choice between two flat values is as likely to differ between lanes as not.
        let step = self.shapes.likely_step(self.shapes.of_value(value)).filter(|&step| step != 0)?;
        let lanes = self.vector(value);
        let scalars = self.each_part(|this, part| this.b.pure(Op::First, &[lanes[part]]));
        let mut agree = Parts::new();
        for part in self.live_parts() {
            let expected = self.spread(scalars[part], stepping(step));
            agree.push(self.b.compare(IntegerComparison::Eq, lanes[part], expected));
        }
        tests.push(self.all(&agree));
        Some(Linear { scalars, offsets: self.steps_in_each_part(step) })
    }

    fn through_operation(&mut self, value: Value, presumption: &mut Presumption) -> Option<Linear> {
        use Prim::*;
        let node = &self.kernel.nodes[value];
        let (kernel::Op::Prim(prim, Num::I32), &[left, right]) = (node.op, &node.args[..]) else { return None };
        if presumption.operations > MAX_OPERATIONS || is_comparison(prim) {
            return None;
        }
        let (a, b) = (self.presume(left, presumption)?, self.presume(right, presumption)?);
        let scalars = self.each_part(|this, part| this.on_scalars(prim, &[a.scalars[part], b.scalars[part]]));
        let constant = self.kernel.constant(right);
        let by_lane = |operand: &dyn Fn(usize) -> u32| {
            let offset = |lane: usize| evaluate(prim, Num::I32, &[a.offsets[lane], operand(lane)]).unwrap_or(0);
            (0..a.offsets.len()).map(offset).collect()
        };
        let offsets = match (prim, constant) {
            _ if a.is_flat() && b.is_flat() => a.offsets,
            (Add | Sub, _) => by_lane(&|lane| b.offsets[lane]),
            (Mul | Shl, Some(constant)) => by_lane(&|_| constant),
            (UShr | And, Some(constant)) if prim == UShr || constant.wrapping_add(1).is_power_of_two() => {
                let low = if prim == And { constant } else { !(!0 << (constant & 31)) };
                self.without_carry(&a, low, &mut presumption.tests)?;
                by_lane(&|_| constant)
            }
            (And | Or | Xor, _) if a.is_flat() || b.is_flat() => {
                let (stepping, flat) = if b.is_flat() { (a, b) } else { (b, a) };
                self.leaves_low_bits(prim, &stepping, &flat, &mut presumption.tests)?;
                stepping.offsets
            }
            (UDiv | SDiv, _) if b.is_flat() => {
                self.within_one_quotient(&a, &b, &scalars, constant, &mut presumption.tests)?;
                b.offsets
            }
            _ => return None,
        };
        Some(Linear { scalars, offsets })
    }

    /// Tests that adding the offsets carries nothing out of the bits of `low`, nor wraps.
    fn without_carry(&mut self, value: &Linear, low: u32, tests: &mut Vec<Test>) -> Option<()> {
        if low >= SIGN || !(low + 1).is_power_of_two() || value.offsets.iter().any(|&offset| offset >= MAX_OFFSET) {
            return None;
        }
        for (&scalar, offsets) in value.scalars.iter().zip(value.offsets.chunks(self.width())) {
            let reach = offsets.iter().map(|offset| offset & low).max()?;
            let (bits, room) =
                (self.b.scalar_by(ScalarOp::And, W32, scalar, (low | SIGN).into()), self.b.word(low + 1 - reach));
            tests.push(Test(Condition::ULt, W32, bits, room));
        }
        Some(())
    }

    /// Tests that a bitwise operation with `flat` keeps the bits in which the lanes of `stepping` differ.
    fn leaves_low_bits(&mut self, prim: Prim, stepping: &Linear, flat: &Linear, tests: &mut Vec<Test>) -> Option<()> {
        let reach = stepping.offsets.iter().copied().max().filter(|&reach| reach < MAX_LOW_BITS_REACH)?;
        let low = (reach + 1).next_power_of_two() - 1;
        self.without_carry(stepping, low, tests)?;
        for &scalar in &flat.scalars {
            let bits = self.b.scalar_by(ScalarOp::And, W32, scalar, low.into());
            tests.push(Test(Condition::Eq, W32, bits, self.b.word(if prim == Prim::And { low } else { 0 })));
        }
        Some(())
    }

    /// Tests that each part's lanes have the quotient of its first, and that no operand is negative.
    fn within_one_quotient(
        &mut self,
        a: &Linear,
        b: &Linear,
        quotients: &Parts,
        divisor: Option<u32>,
        tests: &mut Vec<Test>,
    ) -> Option<()> {
        for (part, offsets) in a.offsets.chunks(self.width()).enumerate() {
            let reach = offsets.iter().copied().max().filter(|&reach| {
                reach < divisor.map_or(MAX_OFFSET, |divisor| (divisor / MIN_PARTS_PER_QUOTIENT).min(MAX_OFFSET))
            })?;
            let (dividend, divisor) = (a.scalars[part], b.scalars[part]);
            let (whole, signs) = (
                self.b.scalar(ScalarOp::Mul, W32, quotients[part], divisor),
                self.b.scalar(ScalarOp::Or, W32, dividend, divisor),
            );
            let remainder = self.b.scalar(ScalarOp::Sub, W32, dividend, whole);
            let (last, largest) =
                (self.b.scalar_by(ScalarOp::Add, W64, remainder, reach.into()), self.b.word(SIGN - MAX_OFFSET));
            tests.extend([Test(Condition::ULt, W32, signs, largest), Test(Condition::ULt, W64, last, divisor)]);
        }
        Some(())
    }
}
