//! The loops around a kernel's body: over a run of workgroups, and over each one's gangs.
//!
//! Without barriers the gangs run one after another. With them each gang has a frame of its own and runs the loop
//! over workgroups itself; at a barrier it yields to the next gang of a ring, so one round of the ring is one barrier.

use std::mem::offset_of;

use super::Vectorizer;
use crate::context::{ContextLayout, FrameHeader, field, status};
use crate::kernel::{Input, VariableId};
use crate::lanes::ScalarOp::{Add, Sub};
use crate::lanes::Width::{W32, W64};
use crate::lanes::{Address, CONTEXT, Condition, FRAME, IntegerComparison, Load, LoopKind, NONE, Op, Reg, Store, Test};

/// Up to this many vectors are cleared without a loop.
const UNROLLED_CLEAR: u32 = 16;

pub struct Inputs {
    group: [Reg; 3],
    first_index: Reg,
}

impl Default for Inputs {
    fn default() -> Self {
        Self { group: [NONE; 3], first_index: NONE }
    }
}

fn in_context(field: u32) -> Address {
    Address::at(CONTEXT, field)
}

impl Vectorizer<'_> {
    fn given(&mut self, field: u32, axis: usize) -> Reg {
        self.b.load_invariant(Load::Scalar(4), in_context(field + 4 * axis as u32))
    }

    fn counter(&mut self, field: u32) -> Reg {
        self.b.load(Load::Scalar(4), in_context(field))
    }

    fn set_counter(&mut self, field: u32, value: Reg) {
        self.b.store(Store::Scalar(4), in_context(field), value);
    }

    fn bump(&mut self, field: u32) {
        let count = self.counter(field);
        let count = self.b.scalar_by(Add, W32, count, 1);
        self.set_counter(field, count);
    }

    pub(super) fn input(&mut self, input: Input) -> Reg {
        match input {
            Input::LocalIndex => self.inputs.first_index,
            Input::Lane => self.b.word(0),
            Input::Group(axis) => self.inputs.group[usize::from(axis)],
            Input::GroupCount(axis) => self.given(field!(group_count), axis.into()),
            Input::Allocations => self.given(field!(allocation_count), 0),
        }
    }

    pub(super) fn not_cancelled(&mut self) -> Test {
        let flag = self.b.load_invariant(Load::Scalar(8), in_context(field!(cancel)));
        Test(Condition::Eq, W32, self.b.load(Load::Scalar(4), Address::at(flag, 0)), self.b.word(0))
    }

    pub(super) fn workgroups(&mut self) {
        let first: Vec<Reg> = (0..3).map(|axis| self.given(field!(group), axis)).collect();
        let steps = self.given(field!(steps), 0);
        let (open, params) = self.b.open_loop(LoopKind::Major, &[&first[..], &[steps]].concat());
        self.inputs.group.copy_from_slice(&params[..3]);
        if self.gang.interleaved {
            self.take_turns(params[3]);
        } else {
            self.clear_workgroup_memory();
            self.gangs_in_order();
        }

        let (left, zero) = (self.b.scalar_by(Sub, W32, params[3], 1), self.b.word(0));
        let mut done = self.b.merge();
        self.b.go(Some(Test(Condition::Eq, W32, left, zero)), &mut done, &[]);
        let next = self.next_group();
        let goes_on = self.not_cancelled();
        self.b.repeat(Some(goes_on), &open, &[&next[..], &[left]].concat());
        self.b.effect(Op::Return(status::CANCELLED), &[]);
        self.b.close_loop(open);
        self.b.start(done, 0);
        self.b.effect(Op::Return(status::DONE), &[]);
    }

    /// How many workgroups there are along an axis from the current one on.
    fn groups_left(&mut self, axis: usize) -> Reg {
        let end = self.given(field!(group_end), axis);
        self.b.scalar(Sub, W32, end, self.inputs.group[axis])
    }

    fn next_group(&mut self) -> Vec<Reg> {
        let mut group = self.inputs.group.to_vec();
        let mut advanced = self.b.merge();
        let region = self.b.enter(false);
        for axis in 0..3 {
            let (step, left) = (self.b.word(self.gang.packed_along(axis)), self.groups_left(axis));
            group[axis] = self.b.scalar(Add, W32, group[axis], step);
            self.b.go((axis < 2).then_some(Test(Condition::ULt, W32, step, left)), &mut advanced, &group);
            group[axis] = self.given(field!(group_start), axis);
        }
        self.b.leave(region);
        self.b.start(advanced, group.len())
    }

    fn gangs_in_order(&mut self) {
        let zero = self.b.word(0);
        if self.gang.count() == 1 {
            return self.run_gang(zero);
        }
        let (open, params) = self.b.open_loop(LoopKind::Major, &[zero]);
        self.run_gang(params[0]);
        let (next, end) =
            (self.b.scalar_by(Add, W32, params[0], self.gang.span.into()), self.b.word(self.gang.workgroup));
        self.b.repeat(Some(Test(Condition::ULt, W32, next, end)), &open, &[next]);
        self.b.close_loop(open);
    }

    /// The first gang opens each workgroup, once every gang has finished the one before.
    fn take_turns(&mut self, step: Reg) {
        let first_index =
            self.b.load_invariant(Load::Scalar(4), Address::at(FRAME, offset_of!(FrameHeader, first_index) as u32));
        let zero = self.b.word(0);
        let leads = Test(Condition::Eq, W32, first_index, zero);
        self.only_if(leads, &[], |this| {
            this.set_counter(field!(current), step);
            this.set_counter(field!(finished), zero);
            this.clear_workgroup_memory();
            Vec::new()
        });
        self.run_gang(first_index);
        self.bump(field!(finished));

        let [finished, current, gangs] =
            [field!(finished), field!(current), self.gang.count()].map(|word| self.b.word(word));
        let next_step = self.b.scalar_by(Sub, W32, step, 1);
        let (watched, awaited) = (self.b.choose(leads, finished, current), self.b.choose(leads, gangs, next_step));
        let (open, _) = self.b.open_loop(LoopKind::Minor, &[]);
        self.b.effect(Op::Yield, &[]);
        let seen = self.b.load(Load::Scalar(4), in_context(0).indexed(watched, 0));
        self.b.repeat(Some(Test(Condition::Ne, W32, seen, awaited)), &open, &[]);
        self.b.close_loop(open);
    }

    fn run_gang(&mut self, first_index: Reg) {
        let gang = self.gang;
        self.inputs.first_index = first_index;
        let smaller = |this: &mut Self, a: Reg, b: u32| {
            let b = this.b.word(b);
            this.b.choose(Test(Condition::ULt, W32, a, b), a, b)
        };
        // How many of its workgroups exist, or of its invocations if it is not packed.
        let count = self.kernel.tables.known_group_count(gang.axis);
        let live = if gang.packed > 1 && count.is_some_and(|count| count.is_multiple_of(gang.packed)) {
            self.b.word(gang.packed)
        } else if gang.packed > 1 {
            let left = self.groups_left(gang.axis.into());
            smaller(self, left, gang.packed)
        } else if gang.workgroup.is_multiple_of(gang.span) {
            self.b.word(gang.span)
        } else {
            let all = self.b.word(gang.workgroup);
            let left = self.b.scalar(Sub, W32, all, first_index);
            smaller(self, left, gang.span)
        };
        let live = self.b.splat(live);
        let rank = |lane: u32| if gang.packed > 1 { gang.workgroup_of(lane) } else { lane };
        self.mask = self.each_part(|this, part| {
            let ranks = this.b.lanes(|lane| rank((part * gang.machine.lanes + lane) as u32));
            this.b.compare(IntegerComparison::SLt, ranks, live)
        });
        self.body();
    }

    pub(super) fn barrier(&mut self) {
        if !self.gang.interleaved {
            return self.b.forget_memory();
        }
        if !self.polling.anywhere {
            self.b.effect(Op::Yield, &[]);
            return;
        }
        // Gangs also yield in loops, so a round of the ring proves nothing, and arrivals are counted.
        let opened_before = self.counter(field!(barriers));
        self.bump(field!(waiting));
        let (open, _) = self.b.open_loop(LoopKind::Minor, &[]);
        self.b.effect(Op::Yield, &[]);
        let (mut passed, opened) = (self.b.merge(), self.counter(field!(barriers)));
        self.b.go(Some(Test(Condition::Ne, W32, opened, opened_before)), &mut passed, &[]);
        let (waiting, finished) = (self.counter(field!(waiting)), self.counter(field!(finished)));
        let (present, gangs) = (self.b.scalar(Add, W32, waiting, finished), self.b.word(self.gang.count()));
        self.b.repeat(Some(Test(Condition::ULt, W32, present, gangs)), &open, &[]);
        let nobody = self.b.word(0);
        self.set_counter(field!(waiting), nobody);
        self.bump(field!(barriers));
        self.b.go(None, &mut passed, &[]);
        self.b.close_loop(open);
        self.b.start(passed, 0);
    }

    fn clear_workgroup_memory(&mut self) {
        let bytes = self.kernel.tables.slots.workgroup_bytes.next_multiple_of(ContextLayout::CLEARED_RUN);
        self.clear(in_context(self.layout.workgroup), bytes);
    }

    pub(super) fn declare(&mut self, variable: VariableId) {
        let bytes = self.kernel.tables.variables[variable].cells * self.gang.lanes() * 4;
        self.clear(Address::at(FRAME, self.variables[variable.index()].unwrap_or(0)), bytes);
    }

    fn clear(&mut self, start: Address, bytes: u32) {
        let (zeros, vector_bytes) = (self.b.filled(0), self.gang.machine.vector_bytes());
        let run = |this: &mut Self, start: Address, bytes: u32| {
            (0..bytes)
                .step_by(vector_bytes as usize)
                .for_each(|at| this.b.store(Store::Vector, start.plus(at as i32), zeros));
        };
        let step = ContextLayout::CLEARED_RUN;
        let looped = if bytes <= UNROLLED_CLEAR * vector_bytes { 0 } else { bytes - bytes % step };
        if looped > 0 {
            let (first, end) = (self.b.word(0), self.b.word(looped));
            let (open, params) = self.b.open_loop(LoopKind::Minor, &[first]);
            run(self, start.indexed(params[0], 0), step);
            let next = self.b.scalar_by(Add, W64, params[0], step.into());
            self.b.repeat(Some(Test(Condition::ULt, W64, next, end)), &open, &[next]);
            self.b.close_loop(open);
        }
        run(self, start.plus(looped as i32), bytes - looped);
    }
}
