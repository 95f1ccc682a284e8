//! Finding, loading and storing one texel.

use std::ops::ControlFlow;

use smallvec::SmallVec;
use spirkit_ir::scalar::Num;

use super::codec::Words;
use super::math::Math;
use super::{Format, ImageAlu, ImageKey, ImageLayout, ImageRecord, Swizzle, TexelAddress};

/// Coordinates, each with the size that it must be below.
pub(super) type Bounded<V> = SmallVec<[(V, V); 5]>;

/// One level of the view.
#[derive(Clone, Copy)]
pub(super) struct Level<V> {
    /// `None` when it is known to be the first.
    number: Option<V>,
}

impl<V> Level<V> {
    pub const FIRST: Self = Self { number: None };

    pub fn of(key: ImageKey, number: V) -> Self {
        if key.mipmapped { Self { number: Some(number) } } else { Self::FIRST }
    }
}

/// A texel's index in the view.
#[derive(Clone, Copy)]
pub(super) struct TexelIndex<V> {
    pub index: V,
    pub in_bounds: V,
}

impl<V: Copy> TexelIndex<V> {
    fn word(self, format: Format, offset: u32) -> TexelAddress<V> {
        TexelAddress { index: self.index, stride: format.size(), offset, in_bounds: self.in_bounds }
    }
}

impl<A: ImageAlu> Math<'_, A> {
    pub(super) fn field(&self, word: u32) -> A::Value {
        self.alu().field(word)
    }

    pub(super) fn size(&self, level: Level<A::Value>, axis: usize) -> A::Value {
        let size = self.field(ImageRecord::EXTENT + axis as u32);
        level.number.map_or(size, |number| self.max(self.shr(size, number), self.int(1)))
    }

    /// `coordinates` run from the fastest to the slowest.
    pub(super) fn locate(&self, level: Level<A::Value>, coordinates: &[(A::Value, A::Value)]) -> TexelIndex<A::Value> {
        let (&(last, size), earlier) = coordinates.split_last().expect("an image has a dimension");
        let mut place = TexelIndex { index: last, in_bounds: self.below(last, size) };
        for &(coordinate, size) in earlier.iter().rev() {
            place.index = self.add(self.mul(place.index, size), coordinate);
            place.in_bounds = self.both(place.in_bounds, self.below(coordinate, size));
        }
        if let Some(number) = level.number {
            let known = self.min(number, self.int(ImageLayout::MAX_LEVELS - 1));
            let start = self.alu().indexed_field(ImageRecord::LEVEL_STARTS, known);
            place.index = self.add(start, place.index);
            place.in_bounds = self.both(place.in_bounds, self.below(number, self.field(ImageRecord::LEVELS)));
        }
        place
    }

    /// Of the texel that lies `further` on.
    pub(super) fn load_words(&self, format: Format, place: TexelIndex<A::Value>, further: u32) -> Words<A::Value> {
        let load = |offset| self.alu().load(format.word(), place.word(format, further * format.size() + offset));
        format.word_offsets().map(load).collect()
    }

    pub(super) fn load_texel(&self, format: Format, place: TexelIndex<A::Value>) -> [A::Value; 4] {
        self.decode(format, &self.load_words(format, place, 0))
    }

    /// Gives what `general` does, which are words of up to 32 bits. `quick` gives a bool for where it fails, and
    /// elsewhere the very same bits, so an engine may skip `general` unless some lane needs it.
    pub(super) fn with_shortcut(
        &self,
        quick: impl FnOnce() -> (A::Value, Vec<A::Value>),
        general: impl FnOnce() -> Vec<A::Value>,
    ) -> Vec<A::Value> {
        if !A::TAKES_SHORTCUTS {
            return general();
        }
        let (fails, otherwise) = quick();
        self.alu().open_detour(fails);
        let found = general();
        self.alu().close_detour(fails, &found, &otherwise)
    }

    /// The sum of `term` for each whole number below `count`. Both are floats, and `count` is at least 1.
    pub(super) fn sum(&self, count: A::Value, term: impl Fn(A::Value) -> [A::Value; 4]) -> [A::Value; 4] {
        const TURN: usize = 4;
        let (zero, one) = (self.float(0.0), self.float(1.0));
        let mut state = self.alu().open_loop(&[zero; TURN + 1]);
        loop {
            // A lane that waits for others repeats its last term, and drops it.
            let is_due = self.fless(state[TURN], count);
            let terms = term(self.fmin(state[TURN], self.fsub(count, one)));
            for (sum, term) in state.iter_mut().zip(terms) {
                *sum = self.fselect(is_due, self.fadd(*sum, term), *sum);
            }
            state[TURN] = self.fadd(state[TURN], one);
            let goes_on = self.fless(state[TURN], count);
            if let ControlFlow::Break(last) = self.alu().close_turn(goes_on, &state) {
                return std::array::from_fn(|at| last[at]);
            }
        }
    }

    pub(super) fn store_texel(&self, format: Format, place: TexelIndex<A::Value>, components: [A::Value; 4]) {
        for (offset, word) in format.word_offsets().zip(self.encode(format, components)) {
            self.alu().store(format.word(), place.word(format, offset), word);
        }
    }

    pub(super) fn swizzle(&self, format: Format, swizzle: [Swizzle; 4], texel: [A::Value; 4]) -> [A::Value; 4] {
        swizzle.map(|source| match source {
            Swizzle::Zero => self.constant(format.scalar().num(), 0),
            Swizzle::One => self.one(format.scalar()),
            component => texel[component as usize],
        })
    }

    /// The texel's byte offset, or one outside every span.
    pub(super) fn texel_pointer(&self, format: Option<Format>, place: TexelIndex<A::Value>) -> A::Value {
        let nowhere = self.constant(Num::I32, i32::MAX as u64);
        format.map_or(nowhere, |format| {
            self.select(place.in_bounds, self.mul(place.index, self.int(format.size())), nowhere)
        })
    }
}
