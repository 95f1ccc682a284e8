//! The values that depend on where an invocation stands: its place in the dispatch, and what other lanes hold.

use super::{Batch, Machine, Registers};
use crate::observer::Observer;
use crate::program::{Exchange, Input, Program, Reg};

impl<O: Observer> Machine<'_, O> {
    pub(super) fn input(&mut self, batch: &mut Batch<O::Shadow>, result: Reg, input: Input) {
        let values = &mut batch.registers[result];
        match input {
            Input::Constant(bits) => values.fill(bits),
            Input::Active => (0..).zip(values).for_each(|(lane, value)| *value = batch.active.has(lane).into()),
            Input::Clock => {
                // A loop that watches the clock is in no cycle.
                self.thread.has_memory_changed = true;
                values.fill(spirkit_runtime::read_clock());
            }
            Input::Work => {
                self.thread.has_memory_changed = true;
                values.fill((self.workgroup.group.index << 36).wrapping_add(self.workgroup.work));
            }
            Input::Position => (batch.first as u64..).zip(values).for_each(|(position, value)| *value = position),
            Input::WorkgroupId(axis) => values.fill(self.workgroup.group.id[axis].into()),
            Input::WorkgroupCount(axis) => values.fill(self.resources.dispatch.groups[axis].into()),
            Input::Descriptors(variable) => {
                let elements = self.resources.elements(variable);
                values.fill((elements.len() as u64) << 32 | elements.start as u64);
            }
        }
    }
}

impl Exchange {
    /// The lane that another takes its value from; for a ballot, the first of its subgroup.
    #[inline]
    pub fn source(&self, registers: &Registers, lane: usize, program: &Program) -> usize {
        let within = program.subgroup_size as usize - 1;
        let position = match self {
            Exchange::Ballot => 0,
            Exchange::Shuffle(sources) => registers[*sources][lane] as usize,
            Exchange::Permute(sources) => sources[lane & within].into(),
        };
        lane & !within | position & within
    }

    pub(super) fn run<S>(&self, batch: &mut Batch<S>, result: Reg, value: Reg, program: &Program) {
        let values = batch.registers.copy(value);
        let size = program.subgroup_size;
        let votes = batch.active.matching(&values, |vote| vote != 0);
        for lane in batch.active.whole_subgroups(size) {
            let source = self.source(&batch.registers, lane, program);
            batch.registers[result][lane] = match self {
                Exchange::Ballot => votes.0 >> source & u64::MAX >> (64 - size),
                Exchange::Shuffle(_) | Exchange::Permute(_) => values[source],
            };
        }
    }
}
