//! The values that depend on where an invocation stands: built-ins, and what other lanes hold.

use spirkit_spirv::BuiltIn;

use super::{Batch, Machine, Registers};
use crate::observer::Observer;
use crate::program::{Exchange, Input, Program, Reg};

impl<O: Observer> Machine<'_, O> {
    pub(super) fn input(&self, batch: &mut Batch<O::Shadow>, result: Reg, input: Input) {
        let values = &mut batch.registers[result];
        match input {
            Input::Constant(bits) => values.fill(bits),
            Input::Active => (0..).zip(values).for_each(|(lane, value)| *value = batch.active.has(lane).into()),
            Input::Clock => values.fill(spirkit_runtime::read_clock()),
            Input::BuiltIn(built_in, component) => self.built_in(values, batch.first, built_in, component),
            Input::Descriptors(variable) => {
                let elements = self.resources.elements(variable);
                values.fill((elements.len() as u64) << 32 | elements.start as u64);
            }
        }
    }

    fn built_in(&self, values: &mut [u64], first: usize, built_in: BuiltIn, component: usize) {
        fn each(values: &mut [u64], first: usize, of_index: impl Fn(u32) -> u32) {
            (first as u32..).zip(values).for_each(|(index, value)| *value = of_index(index).into());
        }
        let (program, size, axis) = (self.program, self.program.subgroup_size, component % 3);
        let local_ids = |index: u32| program.local_ids.get(index as usize).copied().unwrap_or_default();
        let local_id = |index: u32| local_ids(index)[axis];
        let mask = |values, of_own_bit: fn(u64) -> u64| {
            let bits = |index: u32| of_own_bit(1 << (index & (size - 1))) & u64::MAX >> (64 - size);
            each(values, first, |index| bits(index).unbounded_shr(32 * component as u32) as u32);
        };
        match built_in {
            BuiltIn::NumWorkgroups => values.fill(self.resources.dispatch.groups[axis].into()),
            BuiltIn::WorkgroupSize => values.fill(program.workgroup_size[axis].into()),
            BuiltIn::WorkgroupId => values.fill(self.group.id[axis].into()),
            BuiltIn::LocalInvocationId => each(values, first, local_id),
            BuiltIn::GlobalInvocationId => {
                let corner = self.group.id[axis].wrapping_mul(program.workgroup_size[axis]);
                each(values, first, |index| corner.wrapping_add(local_id(index)));
            }
            BuiltIn::LocalInvocationIndex => each(values, first, |index| {
                let ([x, y, z], [width, height, _]) = (local_ids(index), program.workgroup_size);
                (z * height + y) * width + x
            }),
            BuiltIn::SubgroupSize => values.fill(size.into()),
            BuiltIn::NumSubgroups => values.fill(program.invocations().div_ceil(size as usize) as u64),
            BuiltIn::SubgroupId => each(values, first, |index| index >> size.ilog2()),
            BuiltIn::SubgroupLocalInvocationId => each(values, first, |index| index & (size - 1)),
            BuiltIn::SubgroupEqMask => mask(values, |own| own),
            BuiltIn::SubgroupGeMask => mask(values, |own| !(own - 1)),
            BuiltIn::SubgroupGtMask => mask(values, |own| !(own - 1) ^ own),
            BuiltIn::SubgroupLeMask => mask(values, |own| (own - 1) | own),
            BuiltIn::SubgroupLtMask => mask(values, |own| own - 1),
            _ => values.fill(0),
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
        let (values, size) = (batch.registers.copy(value), program.subgroup_size);
        let votes = matches!(self, Exchange::Ballot).then(|| batch.active.matching(&values, |vote| vote != 0));
        for lane in batch.active.whole_subgroups(size) {
            let source = self.source(&batch.registers, lane, program);
            batch.registers[result][lane] =
                votes.map_or(values[source], |votes| votes.0 >> source & u64::MAX >> (64 - size));
        }
    }
}
