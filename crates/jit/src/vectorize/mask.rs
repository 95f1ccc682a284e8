//! Questions about masks, and the detours that rare cases take.

use super::{Parts, Vectorizer};
use crate::context::ContextLayout;
use crate::kernel::Value;
use crate::lanes::Width::{W32, W64};
use crate::lanes::{Address, CONTEXT, Condition, Load, LogicOp, LoopKind, Op, Reg, ScalarOp, Store, Test};

/// How many lanes a loop over all of them takes at each trip.
const UNROLLED_LANES: u32 = 8;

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
    pub(super) fn combine(&mut self, op: LogicOp, a: &[Reg], b: &[Reg]) -> Parts {
        a.iter().zip(b).map(|(&a, &b)| self.b.logic(op, a, b)).collect()
    }

    /// The parts in which some lane may be on.
    pub(super) fn live_parts(&self) -> Vec<usize> {
        (0..self.mask.len()).filter(|&part| self.b.known_fill(self.mask[part]) != Some(0)).collect()
    }

    /// The parts of a mask folded into one, pairwise.
    fn folded(&mut self, op: LogicOp, mask: &[Reg]) -> Reg {
        match mask {
            [] => self.b.mask(0),
            [only] => *only,
            _ => {
                let (low, high) = mask.split_at(mask.len() / 2);
                let (low, high) = (self.folded(op, low), self.folded(op, high));
                self.b.logic(op, low, high)
            }
        }
    }

    pub(super) fn none(&mut self, mask: &[Reg]) -> Test {
        let any = self.folded(LogicOp::Or, mask);
        Test(Condition::Eq, W32, self.bits(&[any]), self.b.word(0))
    }

    pub(super) fn all(&mut self, mask: &[Reg]) -> Test {
        let every = self.folded(LogicOp::And, mask);
        Test(Condition::Eq, W32, self.bits(&[every]), self.b.word(self.gang.machine.all_lanes()))
    }

    /// A scalar with a bit for each lane, of which there are at most 64.
    pub(super) fn bits(&mut self, mask: &[Reg]) -> Reg {
        let none = self.b.word(0);
        mask.iter().zip((0..).step_by(self.width())).fold(none, |all, (&part, first)| {
            let bits = self.b.pure(Op::MaskBits, &[part]);
            let placed = self.b.scalar_by(ScalarOp::Shl, W64, bits, first);
            self.b.scalar(ScalarOp::Or, W64, all, placed)
        })
    }

    /// The bits of each 64 lanes.
    pub(super) fn mask_words(&mut self, mask: &[Reg]) -> Vec<Reg> {
        mask.chunks(64 / self.width()).map(|parts| self.bits(parts)).collect()
    }

    /// The number of the first lane that is on. There is one.
    pub(super) fn first_lane(&mut self, mask: &[Reg]) -> Reg {
        let (zero, mut found) = (self.b.word(0), None);
        for (at, bits) in self.mask_words(mask).into_iter().enumerate().rev() {
            let lowest = self.b.pure(Op::TrailingZeros, &[bits]);
            let lane = self.b.scalar_by(ScalarOp::Add, W64, lowest, 64 * at as i64);
            found = Some(self.b.choose(Test(Condition::Ne, W64, bits, zero), lane, found.unwrap_or(lane)));
        }
        found.unwrap_or(zero)
    }

    fn part_in_row(&self, number: u32, part: usize) -> Address {
        row(number).plus(4 * (part * self.width()) as i32)
    }

    /// Writes the parts that may have a lane on.
    pub(super) fn write_row(&mut self, number: u32, parts: &[Reg]) {
        for part in self.live_parts() {
            self.write_part(number, part, parts[part]);
        }
    }

    pub(super) fn write_part(&mut self, number: u32, part: usize, vector: Reg) {
        self.b.store(Store::Vector, self.part_in_row(number, part), vector);
    }

    pub(super) fn read_row(&mut self, number: u32) -> Parts {
        self.each_part(|this, part| this.b.load(Load::Vector, this.part_in_row(number, part)))
    }

    pub(super) fn lane_in_row(&mut self, number: u32, lane: Reg) -> Address {
        let (lane, constant) = self.b.as_sum(lane, W64).unwrap_or((lane, 0));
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
        let mut words: Vec<(Reg, i64)> =
            self.mask_words(&self.mask.clone()).into_iter().zip((0..).step_by(64)).collect();
        words.retain(|&(bits, _)| self.b.known(bits) != Some(0));
        if let [(bits, first_lane)] = words[..] {
            return self.each_bit(bits, first_lane, first, &step);
        }
        let (zero, mut state) = (self.b.word(0), first.to_vec());
        for (bits, first_lane) in words {
            let is_any = Test(Condition::Ne, W64, bits, zero);
            state = self.only_if(is_any, &state, |this| this.each_bit(bits, first_lane, &state, &step));
        }
        state
    }

    /// The same for the lanes of one word, which is not zero.
    fn each_bit(
        &mut self,
        bits: Reg,
        first_lane: i64,
        first: &[Reg],
        step: impl Fn(&mut Self, Reg, &[Reg]) -> Vec<Reg>,
    ) -> Vec<Reg> {
        let (open, params) = self.b.open_loop(LoopKind::Minor, &[first, &[bits]].concat());
        let left = params[first.len()];
        let lowest = self.b.pure(Op::TrailingZeros, &[left]);
        let lane = self.b.scalar_by(ScalarOp::Add, W64, lowest, first_lane);
        let next = step(self, lane, &params[..first.len()]);
        let lowered = self.b.scalar_by(ScalarOp::Sub, W64, left, 1);
        let (left, zero) = (self.b.scalar(ScalarOp::And, W64, left, lowered), self.b.word(0));
        self.b.repeat(Some(Test(Condition::Ne, W64, left, zero)), &open, &[&next[..], &[left]].concat());
        self.b.close_loop(open);
        next
    }

    /// Gives what `then` does if the test holds, and else `otherwise`.
    pub(super) fn only_if(
        &mut self,
        test: Test,
        otherwise: &[Reg],
        then: impl FnOnce(&mut Self) -> Vec<Reg>,
    ) -> Vec<Reg> {
        let mut after = self.b.merge();
        self.b.go(Some(test.inverse()), &mut after, otherwise);
        let region = self.b.enter(false);
        let results = then(self);
        self.b.go(None, &mut after, &results);
        self.b.leave(region);
        self.b.start(after, results.len())
    }

    /// The same for a short `step`, which is worth repeating for each lane of a part when all lanes are on.
    pub(super) fn each_lane_briefly(&mut self, step: impl Fn(&mut Self, Reg)) {
        let one_by_one = |this: &mut Self| {
            this.each_lane(&[], |this, lane, _| {
                step(this, lane);
                Vec::new()
            })
        };
        if self.b.is_cold() || self.gang.lanes() < UNROLLED_LANES {
            one_by_one(self);
            return;
        }
        let by_parts = |this: &mut Self| {
            let (zero, end) = (this.b.word(0), this.b.word(this.gang.lanes()));
            let (open, first) = this.b.open_loop(LoopKind::Minor, &[zero]);
            for lane in 0..UNROLLED_LANES {
                let lane = this.b.scalar_by(ScalarOp::Add, W64, first[0], lane.into());
                step(this, lane);
            }
            let next = this.b.scalar_by(ScalarOp::Add, W64, first[0], UNROLLED_LANES.into());
            this.b.repeat(Some(Test(Condition::ULt, W64, next, end)), &open, &[next]);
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
