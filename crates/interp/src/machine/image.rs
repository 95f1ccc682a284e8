//! Image instructions. What they expand to depends on what is bound, so they are expanded as they run.

use std::ops::ControlFlow;

use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_runtime::Descriptor;
use spirkit_runtime::image::{ImageAlu, TexelAddress};

use super::memory::take_alike;
use super::registers::MAX_LANES;
use super::{Addressing, Backing, Batch, Machine, ScalarAccess};
use crate::observer::Observer;
use crate::program::{Action, Calc, ImageStep, Input, Operation, Part, Reg, SiteId, Step};

/// Computes in registers past the program's own.
struct Expansion<'e, 'a, O: Observer> {
    machine: &'e mut Machine<'a, O>,
    batch: &'e mut Batch<O::Shadow>,
    site: SiteId,
    image: usize,
    descriptor: &'a Descriptor,
    next_register: u32,
    /// Not yet run.
    pending: Vec<Calc>,
    coordinates: Vec<(Reg, Reg)>,
    has_touched: bool,
}

impl<O: Observer> Machine<'_, O> {
    pub(super) fn image(&mut self, batch: &mut Batch<O::Shadow>, step: &ImageStep) {
        let (active, mut rest) = (batch.active, batch.active);
        while let Some((handle, lanes)) = take_alike(&mut rest, &batch.registers[step.handle]) {
            batch.active = lanes;
            let image = handle as u32 as usize;
            let sampler = self.resources.descriptor((handle >> 32) as usize).sampler();
            let descriptor = self.resources.descriptor(image);
            let mut expansion = Expansion {
                next_register: self.program.registers,
                machine: self,
                batch,
                site: step.site,
                image,
                descriptor,
                pending: Vec::new(),
                coordinates: Vec::new(),
                has_touched: false,
            };
            let values = step.access.expand(&mut expansion, descriptor.image_key(), sampler, &step.operands);
            let merge = |(&result, value)| Calc { op: Operation::Merge, result, args: [value; 3] };
            expansion.pending.extend(step.results.iter().zip(values).map(merge));
            expansion.flush();
        }
        batch.active = active;
    }
}

impl<O: Observer> Expansion<'_, '_, O> {
    fn register(&mut self) -> Reg {
        const SPARE: usize = 32;
        let register = Reg(self.next_register);
        self.next_register += 1;
        if register.index() >= self.batch.registers.len() {
            self.batch.registers.grow(register.index() + SPARE);
            self.machine.observer.reserve(self.batch);
        }
        register
    }

    fn flush(&mut self) {
        self.machine.compute(self.batch, &self.pending, self.batch.active);
        self.pending.clear();
    }

    fn touch(&mut self, ty: Num, at: TexelAddress<Reg>, action: Action) {
        self.flush();
        let registers = &self.batch.registers;
        let lanes = self.batch.active.matching(&registers[at.in_bounds], |inside| inside != 0);
        let offsets: &[u64; MAX_LANES] = &registers.copy(at.index).map(|index| index.wrapping_mul(at.stride.into()));
        let touch = ScalarAccess {
            site: self.site,
            number: self.image,
            backing: Backing::Bound(self.descriptor),
            lanes,
            offsets,
            address: [at.index; 2],
            part: Part { at: at.offset.into(), size: (ty.bits() / 8) as u8, action },
            leads: !std::mem::replace(&mut self.has_touched, true),
            addressing: Addressing::Texel(&self.coordinates),
        };
        self.machine.touch(self.batch, &touch);
    }
}

impl<O: Observer> Alu for Expansion<'_, '_, O> {
    type Value = Reg;

    fn constant(&mut self, _: Num, bits: u64) -> Reg {
        let (result, input) = (self.register(), Input::Constant(bits));
        self.machine.observer.before(self.batch, &Step::Input { result, input });
        self.machine.input(self.batch, result, input);
        result
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[Reg]) -> Reg {
        let calc = Calc::new(Operation::Prim(op, ty), self.register(), args);
        self.pending.push(calc);
        calc.result
    }
}

impl<O: Observer> ImageAlu for Expansion<'_, '_, O> {
    fn field(&mut self, word: u32) -> Reg {
        self.constant(Num::I32, self.descriptor.image_record().0[word as usize].into())
    }

    fn indexed_field(&mut self, first: u32, index: Reg) -> Reg {
        // As a copy of the index, it is undefined where that is.
        let result = self.register();
        self.pending.push(Calc::new(Operation::Copy, result, &[index]));
        self.flush();
        let words = &self.descriptor.image_record().0[first as usize..];
        for value in &mut self.batch.registers[result] {
            *value = words.get(*value as usize).map_or(0, |&word| word.into());
        }
        result
    }

    fn load(&mut self, ty: Num, at: TexelAddress<Reg>) -> Reg {
        let result = self.constant(ty, 0);
        self.touch(ty, at, Action::Load { result });
        result
    }

    fn store(&mut self, ty: Num, at: TexelAddress<Reg>, value: Reg) {
        self.touch(ty, at, Action::Store { value });
    }

    fn close_turn(&mut self, goes_on: Reg, state: &[Reg]) -> ControlFlow<Vec<Reg>> {
        self.flush();
        let lanes = self.batch.active.matching(&self.batch.registers[goes_on], |goes_on| goes_on != 0);
        if lanes.is_empty() { ControlFlow::Break(state.to_vec()) } else { ControlFlow::Continue(()) }
    }

    fn observe_bounds(&mut self, _: Reg, coordinates: &[(Reg, Reg)]) {
        self.flush();
        self.coordinates = coordinates.to_vec();
        self.machine.observer.locate_texel(self.batch, self.site, self.image, coordinates);
    }
}
