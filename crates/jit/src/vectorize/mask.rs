//! Questions about masks, and the detours that rare cases take.

use super::{Parts, Vectorizer};
use crate::analysis::VECTOR_LANES;
use crate::context::ContextLayout;
use crate::kernel::Value;
use crate::lanes::{
    Address, CONTEXT, Condition, Load, LoopKind, Op, Reg, ScalarOp, Store, Test, VECTOR_BYTES, VectorOp, Width,
};

/// Where one lane's word of a value is found.
#[derive(Clone, Copy)]
pub enum Staged {
    Uniform(Reg),
    Row(u32),
}

pub fn row(number: u32) -> Address {
    Address::at(CONTEXT, ContextLayout::row(number))
}

impl Vectorizer<'_> {
    pub(super) fn combine(&mut self, op: VectorOp, a: &[Reg], b: &[Reg]) -> Parts {
        a.iter().zip(b).map(|(&a, &b)| self.b.vector(op, a, b)).collect()
    }

    /// The bits of the parts after folding them into one, pairwise.
    fn folded_bits(&mut self, op: VectorOp, mask: &[Reg]) -> Reg {
        match mask.split_at(mask.len() / 2) {
            ([], only) => self.b.pure(Op::MaskBits, only, 0),
            (low, high) => {
                let folded = self.combine(op, low, high);
                self.folded_bits(op, &folded)
            }
        }
    }

    pub(super) fn none(&mut self, mask: &[Reg]) -> Test {
        Test(Condition::Eq, Width::W32, self.folded_bits(VectorOp::Or, mask), self.b.word(0))
    }

    pub(super) fn all(&mut self, mask: &[Reg]) -> Test {
        Test(Condition::Eq, Width::W32, self.folded_bits(VectorOp::And, mask), self.b.word((1 << VECTOR_LANES) - 1))
    }

    /// A scalar with a bit for each lane.
    pub(super) fn bits(&mut self, mask: &[Reg]) -> Reg {
        let none = self.b.word(0);
        mask.iter().zip(0..).fold(none, |all, (&part, at)| {
            let bits = self.b.pure(Op::MaskBits, &[part], 0);
            let placed = self.b.scalar_by(ScalarOp::Shl, Width::W64, bits, at * i64::from(VECTOR_LANES));
            self.b.scalar(ScalarOp::Or, Width::W64, all, placed)
        })
    }

    pub(super) fn write_row(&mut self, number: u32, parts: &[Reg]) {
        for (&part, at) in parts.iter().zip(0..) {
            self.b.store(Store::Vector, row(number).plus(at * VECTOR_BYTES as i32), part);
        }
    }

    pub(super) fn read_row(&mut self, number: u32) -> Parts {
        self.each_part(|this, part| this.b.load(Load::Vector, row(number).plus(part as i32 * VECTOR_BYTES as i32)))
    }

    pub(super) fn lane_in_row(&mut self, number: u32, lane: Reg) -> Address {
        let (lane, constant) = self.b.as_sum(lane, Width::W64).unwrap_or((lane, 0));
        row(number).indexed(lane, 2).plus(4 * constant as i32)
    }

    pub(super) fn read_lane(&mut self, number: u32, lane: Reg) -> Reg {
        let address = self.lane_in_row(number, lane);
        self.b.load(Load::Scalar(4), address)
    }

    /// Makes a value's lanes readable as scalars, through a scratch row unless it is uniform.
    pub(super) fn stage(&mut self, number: u32, value: Value) -> Staged {
        if self.shapes.of_value(value).is_uniform() {
            return Staged::Uniform(self.scalar(value));
        }
        let parts = self.vector(value);
        self.write_row(number, &parts);
        Staged::Row(number)
    }

    pub(super) fn staged(&mut self, staged: Staged, lane: Reg) -> Reg {
        match staged {
            Staged::Uniform(scalar) => scalar,
            Staged::Row(number) => self.read_lane(number, lane),
        }
    }

    /// Runs `step` for each active lane in rising order, passing scalars from one to the next.
    pub(super) fn each_lane(&mut self, first: &[Reg], step: impl Fn(&mut Self, Reg, &[Reg]) -> Vec<Reg>) -> Vec<Reg> {
        let bits = self.bits(&self.mask.clone());
        let (open, params) = self.b.open_loop(LoopKind::Minor, &[first, &[bits]].concat());
        let (left, lane) = (params[first.len()], self.b.pure(Op::TrailingZeros, &params[first.len()..], 0));
        let next = step(self, lane, &params[..first.len()]);
        let lowered = self.b.scalar_by(ScalarOp::Sub, Width::W64, left, 1);
        let (left, zero) = (self.b.scalar(ScalarOp::And, Width::W64, left, lowered), self.b.word(0));
        self.b.repeat(Some(Test(Condition::Ne, Width::W64, left, zero)), &open, &[&next[..], &[left]].concat());
        self.b.close_loop(open);
        next
    }

    /// The same for a short `step`, which is worth repeating for each lane of a part when all lanes are on.
    pub(super) fn each_lane_briefly(&mut self, step: impl Fn(&mut Self, Reg)) {
        let one_by_one = |this: &mut Self| {
            this.each_lane(&[], |this, lane, _| {
                step(this, lane);
                Vec::new()
            })
        };
        if self.b.is_cold() {
            one_by_one(self);
            return;
        }
        let by_parts = |this: &mut Self| {
            let (zero, end) = (this.b.word(0), this.b.word(this.gang.lanes()));
            let (open, first) = this.b.open_loop(LoopKind::Minor, &[zero]);
            for lane in 0..VECTOR_LANES {
                let lane = this.b.scalar_by(ScalarOp::Add, Width::W64, first[0], lane.into());
                step(this, lane);
            }
            let next = this.b.scalar_by(ScalarOp::Add, Width::W64, first[0], VECTOR_LANES.into());
            this.b.repeat(Some(Test(Condition::ULt, Width::W64, next, end)), &open, &[next]);
            this.b.close_loop(open);
            Vec::new()
        };
        let all = self.all(&self.mask.clone());
        self.guarded(&[all], by_parts, one_by_one);
    }

    /// Runs `usual` if every test holds, and otherwise `rare`, out of line. Both give the same number of registers.
    pub(super) fn guarded(
        &mut self,
        tests: &[Test],
        usual: impl FnOnce(&mut Self) -> Vec<Reg>,
        rare: impl FnOnce(&mut Self) -> Vec<Reg>,
    ) -> Vec<Reg> {
        if tests.iter().any(|&test| self.b.decide(test) == Some(false)) {
            return rare(self);
        }
        let mut detour = self.b.merge();
        tests.iter().for_each(|test| self.b.go(Some(test.inverse()), &mut detour, &[]));
        if !detour.is_reached() {
            return usual(self);
        }
        let mut after = self.b.merge();
        let region = self.b.enter(false);
        let results = usual(self);
        self.b.go(None, &mut after, &results);
        self.b.leave(region);

        let region = self.b.enter(true);
        self.b.start(detour, 0);
        let results = rare(self);
        self.b.go(None, &mut after, &results);
        self.b.leave(region);
        self.b.start(after, results.len())
    }
}
