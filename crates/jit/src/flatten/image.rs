//! Image instructions: the runtime's expansion, once for each format and sampler that the handle may have.

use std::ops::ControlFlow;

use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{ImageOp, ImageOpKind, Inst, Space, Type};
use spirkit_runtime::image::{ImageAccess, ImageAlu, TexelAddress};
use spirkit_runtime::{DescriptorArray, ImageState};

use super::memory::{Pointer, Root};
use super::{Flattener, Frame, Item, Result, Scalars};
use crate::kernel::{Bits, Label, Opened, Stability, Value};
use crate::resources::Slot;

struct View<'f, 'a> {
    flattener: &'f mut Flattener<'a>,
    slot: Value,
    stability: Stability,
    /// Those that are open, outermost first.
    detours: Vec<Detour>,
    loops: Vec<OpenLoop>,
}

struct OpenLoop {
    scope: Opened,
    done: Label,
    body: Opened,
    params: Vec<Value>,
    first: Vec<Value>,
}

struct Detour {
    scope: Opened,
    done: Label,
    /// `None` if it is never taken.
    arm: Option<Opened>,
}

impl<'a> Flattener<'a> {
    /// The record of the descriptor that `selector` names, or else somewhere out of bounds.
    fn record(&mut self, selector: Value) -> Pointer {
        let slots = &mut self.builder.kernel.tables.slots;
        let records = *self.globals.records.get_or_insert_with(|| {
            let first = slots.end() as u32;
            self.variant.arrays.iter().for_each(|array| _ = slots.push(Slot::Records(array.binding)));
            first
        });
        let (one_slot, all_arrays) =
            (1 << slots.element_bits, (self.variant.arrays.len() as u32) << slots.element_bits);
        let first = self.first_of_slot(selector);
        let builder = &mut self.builder;
        let (array, index) = (builder.int_by(Prim::Sub, first, one_slot), builder.int(Prim::Sub, selector, first));
        let (is_bound, empty) = (builder.int_by(Prim::ULt, array, all_arrays), builder.word(0));
        let own_records = builder.int_by(Prim::Add, array, records);
        let slot = builder.select(is_bound, own_records, empty);
        Pointer::to(Root::Slot(slot)).indexed(index, 4 * DescriptorArray::RECORD_WORDS as u32)
    }

    fn first_of_slot(&mut self, selector: Value) -> Value {
        match self.globals.homes.get(&selector) {
            Some(&array) => self.first_selector(array),
            None => self.builder.int_by(Prim::And, selector, !self.builder.kernel.tables.slots.element_mask()),
        }
    }

    /// The states that the descriptor may have, each with the condition under which it does. The last needs none.
    fn image_states(&mut self, selector: Value) -> Vec<(ImageState, Value)> {
        let word = self.record(selector).moved(4 * DescriptorArray::STATE_WORD as i64);
        let number = self.read_scalar(&word, Num::I32, Stability::Invariant).low;
        let (first, home) = (self.first_of_slot(selector), self.globals.homes.get(&selector).copied());
        let mut may_be_null = home.is_none() || self.builder.kernel.constant(selector).is_none();
        let mut states: Vec<(ImageState, Value)> = Vec::new();
        for array in home.map_or(0..self.variant.arrays.len(), |home| home..home + 1) {
            let own_first = self.first_selector(array);
            let is_here = self.builder.int(Prim::Eq, first, own_first);
            for &(own_number, state) in &self.variant.arrays[array].image_states {
                if state == ImageState::NULL {
                    may_be_null = true;
                    continue;
                }
                let has_number = self.builder.int_by(Prim::Eq, number, own_number);
                let condition = self.builder.int(Prim::And, is_here, has_number);
                match states.iter_mut().find(|known| known.0 == state) {
                    Some(known) => known.1 = self.builder.int(Prim::Or, known.1, condition),
                    None => states.push((state, condition)),
                }
            }
        }
        if may_be_null {
            states.push((ImageState::NULL, self.builder.int_by(Prim::Eq, number, 0)));
        }
        states
    }

    pub(super) fn image(&mut self, frame: &Frame<'a>, inst: &Inst, op: &ImageOp) -> Result<Item> {
        let access = ImageAccess::new(self.shader, frame.function, inst).or_else(|what| self.refuse(what))?;
        let handle = self.scalar(frame, inst.args[0]);
        let [slot, sampler_slot] = [handle.low, handle.high].map(|slot| self.known_slot(slot));
        let operands: Scalars = inst.args[1..].iter().flat_map(|&arg| self.scalars(frame, arg)).collect();
        let stability = self.stability(Root::Slot(slot), Space::Image, op.access);

        let mut cases = Vec::new();
        let samples = matches!(self.type_of(frame, inst.args[0]), Type::SampledImage(_));
        for (image, is_image) in self.image_states(slot) {
            if !samples || sampler_slot == slot {
                cases.push((image.image, image.sampler, is_image));
                continue;
            }
            for (sampler, is_sampler) in self.image_states(sampler_slot) {
                cases.push((image.image, sampler.sampler, self.builder.int(Prim::And, is_image, is_sampler)));
            }
        }

        let (scope, done) = self.builder.open_scope();
        let always = self.builder.word(!0);
        if let Some(last) = cases.last_mut() {
            last.2 = always;
        }
        for (image, sampler, condition) in cases {
            if self.builder.has_ended() {
                break;
            }
            let Some(opened) = self.builder.open_when(condition) else { continue };
            let scalars = access.expand(
                &mut View { flattener: self, slot, stability, detours: Vec::new(), loops: Vec::new() },
                image,
                sampler,
                &operands,
            );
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

fn words(values: &[Bits]) -> Vec<Value> {
    values.iter().map(|bits| bits.low).collect()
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
    const TAKES_SHORTCUTS: bool = true;

    fn open_detour(&mut self, is_taken: Bits) {
        let (scope, done) = self.flattener.builder.open_scope();
        self.detours.push(Detour { scope, done, arm: self.flattener.builder.open_when(is_taken.low) });
    }

    fn close_detour(&mut self, is_taken: Bits, found: &[Bits], otherwise: &[Bits]) -> Vec<Bits> {
        let (Detour { scope, done, arm }, builder) =
            (self.detours.pop().expect("it was opened"), &mut self.flattener.builder);
        if let Some(arm) = arm {
            builder.jump(done, words(found));
            builder.close_when(arm, is_taken.low);
        }
        builder.jump(done, words(otherwise));
        builder.close_scope(scope, done).unwrap_or_default().into_iter().map(|word| builder.bits(word)).collect()
    }

    fn open_loop(&mut self, first: &[Bits]) -> Vec<Bits> {
        let builder = &mut self.flattener.builder;
        let (scope, done) = builder.open_scope();
        let (body, params) = builder.open_loop(first.len());
        let state = params.iter().map(|&word| builder.bits(word)).collect();
        self.loops.push(OpenLoop { scope, done, body, params, first: words(first) });
        state
    }

    fn close_turn(&mut self, goes_on: Bits, state: &[Bits]) -> ControlFlow<Vec<Bits>> {
        let OpenLoop { scope, done, body, params, first } = self.loops.pop().expect("it was opened");
        let (origin, builder) = (self.flattener.origin, &mut self.flattener.builder);
        let is_last = builder.int_by(Prim::Xor, goes_on.low, !0);
        if let Some(arm) = builder.open_when(is_last) {
            builder.jump(done, words(state));
            builder.close_when(arm, is_last);
        }
        builder.close_loop(body, [params, first, words(state)], origin);
        let last = builder.close_scope(scope, done).unwrap_or_default();
        ControlFlow::Break(last.into_iter().map(|word| builder.bits(word)).collect())
    }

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
