//! Image instructions: the runtime's expansion, once for each format and sampler that the handle may have.

use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{ImageOp, ImageOpKind, Inst, Type};
use spirkit_runtime::image::{ImageAccess, ImageAlu, TexelAddress};

use super::memory::{Pointer, Root};
use super::{Flattener, Frame, Item, Result, Scalars};
use crate::kernel::{Bits, Stability, Value};
use crate::resources::{LOOK_WORD, RECORD_BYTES, Slot};

struct View<'f, 'a> {
    flattener: &'f mut Flattener<'a>,
    slot: Value,
    stability: Stability,
}

impl<'a> Flattener<'a> {
    fn record(&mut self, slot: Value) -> Pointer {
        let slots = &mut self.builder.kernel.tables.slots;
        let records = *self.globals.records.get_or_insert_with(|| slots.push(Slot::Records));
        Pointer::to(Root::Slot(self.builder.word(records))).indexed(slot, RECORD_BYTES)
    }

    /// The looks that the descriptor in `slot` may have, each with the condition under which it does.
    fn looks(&mut self, slot: Value) -> Vec<(u32, Value)> {
        let mut numbers = match self.globals.homes.get(&slot) {
            Some(&array) => self.variant.arrays[array].looks.clone(),
            None => (0..self.variant.looks.len() as u32).collect(),
        };
        numbers.extend((self.builder.kernel.constant(slot).is_none() && !numbers.contains(&0)).then_some(0));
        let word = self.record(slot).moved((LOOK_WORD * 4).into());
        let look = self.read_scalar(&word, Num::I32, Stability::Invariant).low;
        numbers.into_iter().map(|number| (number, self.builder.int_by(Prim::Eq, look, number))).collect()
    }

    pub(super) fn image(&mut self, frame: &Frame<'a>, inst: &Inst, op: &ImageOp) -> Result<Item> {
        let access = ImageAccess::new(self.shader, frame.function, inst).or_else(|what| self.refuse(what))?;
        let handle = self.scalar(frame, inst.args[0]);
        let [slot, sampler_slot] = [handle.low, handle.high].map(|slot| self.known_slot(slot));
        let operands: Scalars = inst.args[1..].iter().flat_map(|&arg| self.scalars(frame, arg)).collect();
        let stability = if op.access.volatile { Stability::Volatile } else { self.globals.stability(slot) };

        let mut cases = Vec::new();
        let samples = matches!(self.type_of(frame, inst.args[0]), Type::SampledImage(_));
        for (image, is_image) in self.looks(slot) {
            if !samples || sampler_slot == slot {
                cases.push((image, image, is_image));
                continue;
            }
            for (sampler, is_sampler) in self.looks(sampler_slot) {
                cases.push((image, sampler, self.builder.int(Prim::And, is_image, is_sampler)));
            }
        }

        let (scope, done) = self.builder.open_scope();
        let always = self.builder.word(!0);
        cases.last_mut().into_iter().for_each(|last| last.2 = always);
        for (image, sampler, condition) in cases {
            let Some(opened) = self.builder.open_when(condition).filter(|_| !self.builder.has_ended()) else {
                continue;
            };
            let (image, sampler) =
                (self.variant.looks[image as usize].image, self.variant.looks[sampler as usize].sampler);
            let scalars = access.expand(&mut View { flattener: self, slot, stability }, image, sampler, &operands);
            self.builder.jump(done, scalars.iter().flat_map(|bits| [bits.low, bits.high]).collect());
            self.builder.close_when(opened, condition);
        }
        let words = self.builder.close_scope(scope, done).unwrap_or_default();
        Ok(match op.kind {
            ImageOpKind::TexelPointer => Item::Pointer(Pointer::to(Root::Slot(slot)).indexed(words[0], 1)),
            _ => Item::Scalars(words.chunks(2).map(|pair| Bits { low: pair[0], high: pair[1] }).collect()),
        })
    }
}

impl View<'_, '_> {
    fn texel(&self, at: TexelAddress<Bits>) -> Pointer {
        Pointer::to(Root::Slot(self.slot)).indexed(at.index.low, at.stride).moved(at.offset.into())
    }
}

impl Alu for View<'_, '_> {
    type Value = Bits;

    fn constant(&mut self, ty: Num, bits: u64) -> Bits {
        self.flattener.builder.constant(ty, bits)
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[Bits]) -> Bits {
        self.flattener.builder.apply(op, ty, args)
    }
}

impl ImageAlu for View<'_, '_> {
    fn field(&mut self, word: u32) -> Bits {
        let zero = self.constant(Num::I32, 0);
        self.indexed_field(word, zero)
    }

    fn indexed_field(&mut self, first: u32, index: Bits) -> Bits {
        let word = self.flattener.record(self.slot).moved((first * 4).into()).indexed(index.low, 4);
        self.flattener.read_scalar(&word, Num::I32, Stability::Invariant)
    }

    fn load(&mut self, ty: Num, at: TexelAddress<Bits>) -> Bits {
        let loaded = self.flattener.read_scalar(&self.texel(at), ty, self.stability);
        self.apply(Prim::And, ty, &[loaded, Bits { low: at.in_bounds.low, high: at.in_bounds.low }])
    }

    fn store(&mut self, ty: Num, at: TexelAddress<Bits>, value: Bits) {
        let (scope, done) = self.flattener.builder.open_scope();
        if let Some(opened) = self.flattener.builder.open_when(at.in_bounds.low) {
            self.flattener.write_scalar(&self.texel(at), ty, value, self.stability);
            self.flattener.builder.jump(done, Vec::new());
            self.flattener.builder.close_when(opened, at.in_bounds.low);
        }
        self.flattener.builder.jump(done, Vec::new());
        self.flattener.builder.close_scope(scope, done);
    }
}
