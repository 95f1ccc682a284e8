//! Atomics, one lane after another.
//!
//! Workgroup memory belongs to one thread, so it needs no locked instruction. Where all lanes name the same word of
//! shared memory, they are combined into one.

use spirkit_ir::AtomicOp;
use spirkit_ir::scalar::Num;

use super::addressing::Addressing;
use super::mask::{Staged, row};
use super::{Site, Vectorizer};
use crate::context::ContextLayout;
use crate::kernel::Value;
use crate::lanes::Width::{W32, W64};
use crate::lanes::{
    self, Address, Condition, FloatOp, IntegerOp, Load, LoopKind, NONE, Op, Reg, ScalarOp, Store, Test,
};

/// The scratch row of the results' first word. The operands' come before.
const RESULTS: u32 = 5;
const VALUE: usize = 0;
const COMPARATOR: usize = 1;

#[derive(Clone, Copy)]
struct Update {
    op: AtomicOp,
    bytes: u8,
    /// The words of the value, then those of the comparator.
    operands: [[Staged; 2]; 2],
}

impl Vectorizer<'_> {
    pub(super) fn atomic(&mut self, at: &Addressing, op: AtomicOp, data: &[Value], is_used: bool) -> Vec<Reg> {
        let (words, mut operands) = (at.words(), [[Staged::Uniform(self.b.word(0)); 2]; 2]);
        self.stage_offsets(at);
        for (nth, &word) in data.iter().enumerate() {
            operands[nth / words][nth % words] = self.stage(1 + nth as u32, word);
        }
        let update = Update { op, bytes: at.bytes as u8, operands };
        let locate = |this: &mut Self, lane: Reg| {
            let (start, constant) = this.lane_offset(at, lane);
            let fits = this.fits(at, start, constant, at.bytes.into());
            (this.checked(at, start, constant, at.bytes, ContextLayout::DUMP), fits)
        };
        let record = |this: &mut Self, lane: Reg, old: Reg, fits: Test| {
            let zero = this.b.word(0);
            let old = this.b.choose(fits, old, zero);
            for word in 0..if is_used { words as u32 } else { 0 } {
                let piece = this.b.scalar_by(ScalarOp::UShr, W64, old, (32 * word).into());
                let address = this.lane_in_row(RESULTS + word, lane);
                this.b.store(Store::Scalar(4), address, piece);
            }
        };
        let is_plain = matches!(op, AtomicOp::Load | AtomicOp::Store);
        // Between two fences, a plain load acquires and a plain store releases.
        let fence = |this: &mut Self| {
            if is_plain && !at.is_owned {
                this.b.fence();
            }
        };
        fence(self);
        let mut offset = self.b.filled(0);
        if at.is_uniform && !is_plain {
            let (address, fits) = locate(self, NONE);
            let through_lanes = |this: &mut Self, first: Reg| {
                let step = |this: &mut Self, lane, state: &[Reg]| {
                    record(this, lane, state[0], fits);
                    vec![this.updated(update, state[0], lane)]
                };
                this.each_lane(&[first], step)[0]
            };
            if matches!(op, AtomicOp::Add | AtomicOp::Sub) && update.bytes == 4 && !at.is_owned {
                // An addition cannot fail, so the lanes are summed from zero, and the old value is added to their results.
                let zero = self.b.word(0);
                let sum = through_lanes(self, zero);
                let old = self.locked(lanes::AtomicOp::Add, update, address, &[sum]);
                let old = self.b.choose(fits, old, zero);
                offset = self.b.splat(old);
            } else {
                self.replace(update, address, at.is_owned, through_lanes);
            }
        } else {
            let step = |this: &mut Self, lane| {
                let (address, fits) = locate(this, lane);
                let old = this.update_one(update, address, at.is_owned || is_plain, lane);
                record(this, lane, old, fits);
            };
            if at.is_owned && !matches!(op, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax) {
                self.each_lane_briefly(step);
            } else {
                self.each_lane(&[], |this, lane, _| {
                    step(this, lane);
                    Vec::new()
                });
            }
        }
        fence(self);
        let results: Vec<Reg> = (0..words as u32).flat_map(|word| self.read_row(RESULTS + word)).collect();
        results.into_iter().map(|part| self.b.integer(IntegerOp::Add, part, offset)).collect()
    }

    fn locked(&mut self, op: lanes::AtomicOp, update: Update, at: Address, operands: &[Reg]) -> Reg {
        self.b.effect(Op::Atomic(op, update.bytes, at.offset()), &[&[at.base, at.index], operands].concat())
    }

    /// Gives the old value.
    fn update_one(&mut self, update: Update, address: Address, is_unlocked: bool, lane: Reg) -> Reg {
        let direct = match update.op {
            AtomicOp::Load => return self.b.load(Load::Scalar(update.bytes), address),
            AtomicOp::Add => Some(lanes::AtomicOp::Add),
            AtomicOp::Exchange => Some(lanes::AtomicOp::Exchange),
            AtomicOp::CompareExchange => Some(lanes::AtomicOp::CompareExchange),
            _ => None,
        };
        let (Some(op), false) = (direct, is_unlocked) else {
            return self.replace(update, address, is_unlocked, |this, old| this.updated(update, old, lane));
        };
        let value = self.operand(update, VALUE, lane);
        let comparator =
            if op == lanes::AtomicOp::CompareExchange { self.operand(update, COMPARATOR, lane) } else { NONE };
        self.locked(op, update, address, &[value, comparator])
    }

    /// Replaces a value by what `change` makes of it, trying again if another thread got in between. Gives the old one.
    fn replace(
        &mut self,
        update: Update,
        address: Address,
        is_unlocked: bool,
        change: impl FnOnce(&mut Self, Reg) -> Reg,
    ) -> Reg {
        let first = self.b.load(Load::Scalar(update.bytes), address);
        if is_unlocked {
            let new = change(self, first);
            self.b.store(Store::Scalar(update.bytes), address, new);
            return first;
        }
        let (open, params) = self.b.open_loop(LoopKind::Minor, &[first]);
        let new = change(self, params[0]);
        let seen = self.locked(lanes::AtomicOp::CompareExchange, update, address, &[new, params[0]]);
        self.b.repeat(Some(Test(Condition::Ne, W64, seen, params[0])), &open, &[seen]);
        self.b.close_loop(open);
        seen
    }

    fn operand(&mut self, update: Update, which: usize, lane: Reg) -> Reg {
        let low = self.staged(update.operands[which][0], lane);
        if update.bytes < 8 {
            return low;
        }
        let high = self.staged(update.operands[which][1], lane);
        let raised = self.b.scalar_by(ScalarOp::Shl, W64, high, 32);
        self.b.scalar(ScalarOp::Or, W64, low, raised)
    }

    /// What one lane's operation leaves where `old` was.
    fn updated(&mut self, update: Update, old: Reg, lane: Reg) -> Reg {
        use AtomicOp::*;
        let (value, bits) = (self.operand(update, VALUE, lane), 8 * u32::from(update.bytes));
        let width = if bits == 64 { W64 } else { W32 };
        let new = match update.op {
            Load => old,
            Store | Exchange => value,
            CompareExchange => {
                let comparator = self.operand(update, COMPARATOR, lane);
                self.b.choose(Test(Condition::Eq, width, old, comparator), value, old)
            }
            Add => self.b.scalar(ScalarOp::Add, width, old, value),
            Sub => self.b.scalar(ScalarOp::Sub, width, old, value),
            And => self.b.scalar(ScalarOp::And, width, old, value),
            Or => self.b.scalar(ScalarOp::Or, width, old, value),
            Xor => self.b.scalar(ScalarOp::Xor, width, old, value),
            UMin | UMax | SMin | SMax => {
                let [a, b] = [old, value]
                    .map(|operand| self.b.scalar_by(ScalarOp::Shl, width, operand, 32u32.saturating_sub(bits).into()));
                let less =
                    Test(if matches!(update.op, UMin | UMax) { Condition::ULt } else { Condition::SLt }, width, a, b);
                self.b.choose(if matches!(update.op, UMin | SMin) { less } else { less.inverse() }, old, value)
            }
            FAdd if bits == 32 => {
                let operands = [old, value].map(|operand| self.b.splat(operand));
                let sum = self.b.pure(Op::Float(FloatOp::Add, W32), &operands);
                self.b.pure(Op::First, &[sum])
            }
            FAdd | FMin | FMax => {
                self.b.store(lanes::Store::Scalar(8), row(Site::OPERAND_ROW), old);
                self.b.store(lanes::Store::Scalar(8), row(Site::OPERAND_ROW).plus(8), value);
                self.call(Site::Combine(update.op, Num::float(bits)));
                self.b.load(lanes::Load::Scalar(8), row(Site::OPERAND_ROW))
            }
        };
        if bits < 32 { self.b.scalar_by(ScalarOp::And, W32, new, (1 << bits) - 1) } else { new }
    }
}
