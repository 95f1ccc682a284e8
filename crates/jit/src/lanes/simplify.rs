//! Identities of the lane IR: mostly those that vectorising itself creates, on masks and addresses.

use super::{
    Builder, Class, Condition, Conversion, FloatOp, Inst, IntegerComparison, IntegerOp, LogicOp, NONE, Op, Reg,
    ScalarOp, Shift, Source, Test, Width,
};

impl Builder {
    pub(super) fn simplify(&mut self, inst: &mut Inst) -> Option<Reg> {
        if inst.op.commutes() {
            inst.args[..2]
                .sort_by_key(|&arg| (self.function.regs[arg].source != Source::Computed && arg > super::FRAME, arg));
        }
        let [a, b, c, d] = inst.args;
        match inst.op {
            Op::Scalar(op, width) => self.simplify_scalar(op, width, a, b),
            Op::SignExtend => self.known(a).map(|value| self.immediate((value as i32).into())),
            Op::Compare(condition, width) => {
                self.decide(Test(condition, width, a, b)).map(|holds| self.word(u32::from(holds).wrapping_neg()))
            }
            Op::Choose(..) if c == d => Some(c),
            Op::Choose(condition, width) => {
                self.decide(Test(condition, width, a, b)).map(|holds| if holds { c } else { d })
            }
            Op::Splat => self.known(a).map(|value| self.filled(value as u32)),
            Op::First => self.known_lanes(a).map(|lanes| self.word(lanes[0])),
            Op::MaskBits => self.known_mask(a).map(|bits| self.word(bits)),
            Op::MaskToVector => self.known_mask(a).map(|bits| self.lanes(|lane| (bits >> lane & 1).wrapping_neg())),
            Op::VectorToMask => self.as_mask(a),
            Op::Convert(Conversion::Narrow) => self.operands_of(a, Op::Convert(Conversion::Widen)).map(|args| args[0]),
            Op::CompareIntegers(comparison) => {
                let (x, y) = (self.known_lanes(a)?, self.known_lanes(b)?);
                let holds = |lane: usize| match comparison {
                    IntegerComparison::Eq => x[lane] == y[lane],
                    IntegerComparison::ULt => x[lane] < y[lane],
                    IntegerComparison::SLt => (x[lane] as i32) < y[lane] as i32,
                };
                Some(self.mask((0..x.len()).map(|lane| u32::from(holds(lane)) << lane).sum()))
            }
            Op::Blend => self.simplify_blend(a, b, c),
            Op::Logic(LogicOp::And, Class::Vector) if let Some(field) = self.unsigned_field(a, b) => Some(field),
            Op::ShiftBy(Shift::RightSigned, count) => self.signed_field(a, count),
            Op::Float(op @ (FloatOp::Add | FloatOp::Sub), Width::W32) => self.biased_field(op, a, b),
            Op::Logic(op, class) => self.simplify_logic(op, class, a, b),
            Op::Integer(IntegerOp::Add) => self.simplify_sum(a, b),
            Op::Integer(IntegerOp::Sub) if self.known_fill(b) == Some(0) => Some(a),
            _ => None,
        }
    }

    pub fn decide(&self, Test(condition, width, a, b): Test) -> Option<bool> {
        let (a, b) = (self.known(a)?, self.known(b)?);
        let (a, b) = if width == Width::W32 { (i64::from(a as i32), i64::from(b as i32)) } else { (a, b) };
        Some(match condition {
            Condition::Eq | Condition::Ne => (a == b) == (condition == Condition::Eq),
            Condition::ULt | Condition::UGe => ((a as u64) < b as u64) == (condition == Condition::ULt),
            Condition::SLt | Condition::SGe => (a < b) == (condition == Condition::SLt),
        })
    }

    /// The test that a scalar bool is true, without the bool where it comes from a comparison.
    pub fn truth(&mut self, value: Reg) -> Test {
        match self.definition(value) {
            Some(Inst { op: Op::Compare(condition, width), args, .. }) => Test(condition, width, args[0], args[1]),
            _ => Test(Condition::Ne, Width::W32, value, self.word(0)),
        }
    }

    /// `reg` as another scalar plus a constant.
    pub fn as_sum(&self, reg: Reg, width: Width) -> Option<(Reg, i64)> {
        let [rest, addend, ..] = self.operands_of(reg, Op::Scalar(ScalarOp::Add, width))?;
        Some((rest, self.known(addend)?))
    }

    fn simplify_scalar(&mut self, op: ScalarOp, width: Width, a: Reg, b: Reg) -> Option<Reg> {
        use ScalarOp::*;
        let (mask, count_mask) = if width == Width::W32 { (u32::MAX.into(), 31) } else { (-1i64, 63) };
        let Some(y) = self.known(b) else {
            // Constants move outwards, so that parts which differ by one share the rest.
            let (x, y, constant) = match (self.as_sum(a, width), self.as_sum(b, width)) {
                (Some((x, constant)), _) if matches!(op, Add | Sub) => (x, b, constant),
                (_, Some((y, constant))) if op == Add => (a, y, constant),
                _ => return None,
            };
            let rest = self.scalar(op, width, x, y);
            return Some(self.scalar_by(Add, width, rest, constant));
        };
        if let Some(x) = self.known(a) {
            let result = match op {
                Add => x.wrapping_add(y),
                Sub => x.wrapping_sub(y),
                Mul => x.wrapping_mul(y),
                UDiv => (x as u64).checked_div(y as u64)? as i64,
                And => x & y,
                Or => x | y,
                Xor => x ^ y,
                Shl => x << (y & count_mask),
                UShr => (x as u64 >> (y & count_mask)) as i64,
                SShr if width == Width::W32 => i64::from(x as i32) >> (y & count_mask),
                SShr => x >> (y & count_mask),
            };
            return Some(self.immediate(result & mask));
        }
        Some(match (op, self.as_sum(a, width)) {
            (Add | Sub | Or | Xor | Shl | UShr | SShr, _) if y == 0 => a,
            (Mul | And, _) if y == 0 => b,
            (Sub, _) => self.scalar_by(Add, width, a, y.wrapping_neg()),
            (Mul, _) if (y as u64).is_power_of_two() => self.scalar_by(Shl, width, a, y.trailing_zeros().into()),
            (Add, Some((x, constant))) => self.scalar_by(Add, width, x, constant.wrapping_add(y)),
            (Mul | Shl, Some((x, constant))) => {
                let constant = self.immediate(constant);
                let (rest, constant) = (self.scalar(op, width, x, b), self.scalar(op, width, constant, b));
                self.scalar(Add, width, rest, constant)
            }
            (Xor, _) if y == u32::MAX.into() => match self.definition(a)? {
                Inst { op: Op::Compare(condition, width), args, .. } => {
                    self.pure(Op::Compare(condition.inverse(), width), &args)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    pub(super) fn operands_of(&self, reg: Reg, op: Op) -> Option<[Reg; 4]> {
        let inst = self.definition(reg)?;
        (inst.op == op).then_some(inst.args)
    }

    fn complement_of(&self, reg: Reg) -> Option<Reg> {
        let [inner, ones, ..] = self.operands_of(reg, Op::Logic(LogicOp::Xor, self.class(reg)))?;
        (self.known_fill(ones) == Some(!0)).then_some(inner)
    }

    /// The mask that a vector was made from, or that a constant one equals.
    fn as_mask(&mut self, vector: Reg) -> Option<Reg> {
        let Some(lanes) = self.known_lanes(vector) else {
            return self.operands_of(vector, Op::MaskToVector).map(|args| args[0]);
        };
        lanes.iter().all(|&lane| lane == 0 || lane == !0).then(|| self.mask(self.sign_bits(lanes)))
    }

    fn simplify_blend(&mut self, mask: Reg, on: Reg, off: Reg) -> Option<Reg> {
        if off == NONE || on == off {
            return Some(on);
        }
        if let Some(inverse) = self.complement_of(mask) {
            return Some(self.blend(inverse, off, on));
        }
        Some(match (self.known_fill(mask), self.known_fill(on), self.known_fill(off)) {
            (Some(u32::MAX), ..) => on,
            (Some(0), ..) => off,
            _ if self.class(mask) == Class::Mask => return None,
            (_, _, Some(0)) => self.logic(LogicOp::And, mask, on),
            (_, Some(0), _) => self.logic(LogicOp::AndNot, mask, off),
            (_, Some(u32::MAX), _) => self.logic(LogicOp::Or, mask, off),
            _ => return None,
        })
    }

    fn simplify_logic(&mut self, op: LogicOp, class: Class, a: Reg, b: Reg) -> Option<Reg> {
        use LogicOp::*;
        if let (Some(x), Some(y)) = (self.known(a), self.known(b)) {
            return Some(self.mask(op.apply(x as u32, y as u32)));
        }
        if let (Some(x), Some(y)) = (self.known_lanes(a), self.known_lanes(b)) {
            return Some(self.lanes(|lane| op.apply(x[lane], y[lane])));
        }
        Some(match (op, self.known_fill(b), self.complement_of(a), self.complement_of(b)) {
            (Or | Xor, Some(0), ..) | (And, Some(u32::MAX), ..) => a,
            (And | AndNot, Some(0), ..) | (Or, Some(u32::MAX), ..) => b,
            (And | Or, ..) if a == b => a,
            (AndNot, ..) if self.known_fill(a) == Some(0) => b,
            (Xor, Some(u32::MAX), Some(inner), _) => inner,
            (AndNot, Some(u32::MAX), ..) => self.logic(Xor, a, b),
            (AndNot, _, Some(inner), _) => self.logic(And, inner, b),
            (And, _, Some(inner), _) => self.logic(AndNot, inner, b),
            (And, _, _, Some(inner)) => self.logic(AndNot, inner, a),
            _ if class == Class::Mask => return None,
            // The kernel's bools are words. Those that come from comparisons are combined as masks.
            _ if let Some(x) = self.as_mask(a)
                && let Some(y) = self.as_mask(b) =>
            {
                let mask = self.logic(op, x, y);
                self.mask_to_vector(mask)
            }
            _ if self.machine().has_fused_bit_operations => self.fuse(op, a, b)?,
            _ => return None,
        })
    }

    fn simplify_sum(&mut self, a: Reg, b: Reg) -> Option<Reg> {
        if self.known_fill(b) == Some(0) {
            return Some(a);
        }
        let y = self.known_lanes(b)?;
        if let Some(x) = self.known_lanes(a) {
            return Some(self.lanes(|lane| x[lane].wrapping_add(y[lane])));
        }
        let [rest, addend, ..] = self.operands_of(a, Op::Integer(IntegerOp::Add))?;
        self.known_lanes(addend)?;
        let sum = self.integer(IntegerOp::Add, addend, b);
        Some(self.integer(IntegerOp::Add, rest, sum))
    }
}
