//! Identities of the lane IR: mostly those that vectorising itself creates, on masks and addresses.

use super::{Builder, Condition, Inst, NONE, Op, Reg, ScalarOp, Source, Test, VectorOp, Width};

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
            Op::MaskBits => {
                let bits = self.known_lanes(a)?.iter().rev().fold(0, |bits, lane| bits << 1 | lane >> 31);
                Some(self.word(bits))
            }
            Op::Vector(VectorOp::Blend) => self.simplify_blend(c, b, a),
            Op::Vector(op) => self.simplify_vector(op, a, b),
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
        let inst = self.definition(reg).filter(|inst| inst.op == Op::Scalar(ScalarOp::Add, width))?;
        Some((inst.args[0], self.known(inst.args[1])?))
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
                    self.pure(Op::Compare(condition.inverse(), width), &args, 0)
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    fn complement_of(&self, reg: Reg) -> Option<Reg> {
        let inst = self.definition(reg).filter(|inst| inst.op == Op::Vector(VectorOp::Xor))?;
        (self.known_fill(inst.args[1]) == Some(!0)).then_some(inst.args[0])
    }

    fn simplify_blend(&mut self, mask: Reg, on: Reg, off: Reg) -> Option<Reg> {
        if let Some(inverse) = self.complement_of(mask).filter(|_| off != NONE) {
            return Some(self.blend(inverse, off, on));
        }
        Some(match (self.known_fill(mask), self.known_fill(on), self.known_fill(off)) {
            _ if off == NONE || on == off => on,
            (Some(u32::MAX), ..) => on,
            (Some(0), ..) => off,
            (_, _, Some(0)) => self.vector(VectorOp::And, mask, on),
            (_, Some(0), _) => self.vector(VectorOp::AndNot, mask, off),
            (_, Some(u32::MAX), _) => self.vector(VectorOp::Or, mask, off),
            _ => return None,
        })
    }

    fn simplify_vector(&mut self, op: VectorOp, a: Reg, b: Reg) -> Option<Reg> {
        use VectorOp::*;
        if let (Some(x), Some(y)) = (self.known_lanes(a), self.known_lanes(b)) {
            let fold: fn(u32, u32) -> u32 = match op {
                Add => u32::wrapping_add,
                And => |x, y| x & y,
                AndNot => |x, y| !x & y,
                Or => |x, y| x | y,
                Xor => |x, y| x ^ y,
                SGt => |x, y| u32::from(x as i32 > y as i32).wrapping_neg(),
                _ => return None,
            };
            return Some(self.lanes(std::array::from_fn(|lane| fold(x[lane], y[lane]))));
        }
        Some(match (op, self.known_fill(b)) {
            (Add | Sub | Or | Xor, Some(0)) | (And, Some(u32::MAX)) => a,
            (And | AndNot, Some(0)) | (Or, Some(u32::MAX)) => b,
            (And | Or, _) if a == b => a,
            (Xor, Some(u32::MAX)) => self.complement_of(a)?,
            (AndNot, Some(u32::MAX)) => self.vector(Xor, a, b),
            (AndNot, _) => self.complement_of(a).map(|a| self.vector(And, a, b))?,
            (And, _) => match (self.complement_of(a), self.complement_of(b)) {
                (Some(a), _) => self.vector(AndNot, a, b),
                (_, b) => self.vector(AndNot, b?, a),
            },
            (Add, _) => {
                let inner = self.definition(a).filter(|inner| inner.op == Op::Vector(Add))?;
                self.known_lanes(b).and(self.known_lanes(inner.args[1]))?;
                let sum = self.vector(Add, inner.args[1], b);
                self.vector(Add, inner.args[0], sum)
            }
            _ => return None,
        })
    }
}
