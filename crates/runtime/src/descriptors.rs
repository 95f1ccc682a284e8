//! An array of descriptors, with the tables that generated code reads of it.
//!
//! The tables are kept up to date by each write, so that a dispatch never has to walk the array.

use std::ops::Deref;
use std::sync::Arc;

use crate::image::{ImageKey, ImageRecord, Sampler};
use crate::{Descriptor, Memory, Span};

/// What an image instruction needs to know of a descriptor when it is compiled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageState {
    pub image: ImageKey,
    pub sampler: Option<Sampler>,
}

impl ImageState {
    /// Of a buffer or a null descriptor. Its number is zero in every array.
    pub const NULL: Self = Self { image: ImageKey::NULL, sampler: None };

    fn of(descriptor: &Descriptor) -> Self {
        Self { image: descriptor.image_key(), sampler: descriptor.sampler() }
    }
}

/// The descriptors at one binding. Clones share them until one is written.
#[derive(Clone, Debug)]
pub struct DescriptorArray(Arc<Contents>);

#[derive(Clone, Debug)]
struct Contents {
    descriptors: Vec<Descriptor>,
    /// Each points into the memory that the same entry of `descriptors` keeps alive, and is lent only with `&self`.
    spans: Vec<Span<'static>>,
    /// Empty, or the records up to the last image or sampler and then the slack.
    records: Vec<u32>,
    /// Each with how many descriptors have it. One that none has gives its number to the next new state.
    states: Vec<(ImageState, usize)>,
}

impl DescriptorArray {
    /// A record is an [`ImageRecord`], and then in this word the number of the descriptor's [`ImageState`].
    pub const STATE_WORD: usize = ImageRecord::WORDS;
    pub const RECORD_WORDS: usize = Self::STATE_WORD + 1;
    const SLACK_WORDS: usize = Memory::SLACK / 4;

    pub fn nulls(count: usize) -> Self {
        Self(Arc::new(Contents {
            descriptors: vec![Descriptor::Null; count],
            spans: vec![Span::EMPTY; count],
            records: Vec::new(),
            states: vec![(ImageState::NULL, count)],
        }))
    }

    /// Panics if `index` is out of range.
    pub fn set(&mut self, index: usize, descriptor: Descriptor) {
        let contents = Arc::make_mut(&mut self.0);
        let old = contents.count_out(ImageState::of(&contents.descriptors[index]));
        let new = contents.count_in(ImageState::of(&descriptor));
        if old != 0 || new != 0 {
            let start = index * Self::RECORD_WORDS;
            let records = &mut contents.records;
            records.resize(records.len().max(start + Self::RECORD_WORDS + Self::SLACK_WORDS), 0);
            records[start..][..Self::STATE_WORD].copy_from_slice(&descriptor.image_record().0);
            records[start + Self::STATE_WORD] = new as u32;
        }
        let span = descriptor.span();
        // SAFETY: the descriptor is stored beside the span, and both are replaced together.
        contents.spans[index] = unsafe { Span::from_raw(span.as_ptr(), span.len()) };
        contents.descriptors[index] = descriptor;
    }

    /// The memory of each descriptor.
    pub fn spans(&self) -> &[Span<'_>] {
        &self.0.spans
    }

    /// The words of the records. Those that are missing at the end are zeros. [`Memory::SLACK`] readable bytes follow.
    pub fn records(&self) -> &[u32] {
        static NONE: [u32; DescriptorArray::SLACK_WORDS] = [0; _];
        let padded = if self.0.records.is_empty() { &NONE[..] } else { &self.0.records };
        &padded[..padded.len() - Self::SLACK_WORDS]
    }

    /// The states that occur in it, each after its number.
    pub fn image_states(&self) -> impl Iterator<Item = (u32, ImageState)> {
        (0..).zip(&self.0.states).filter(|(_, (_, count))| *count > 0).map(|(number, &(state, _))| (number, state))
    }
}

impl Contents {
    fn count_out(&mut self, state: ImageState) -> usize {
        let number = self.states.iter().position(|known| known.0 == state).expect("it was counted in");
        self.states[number].1 -= 1;
        number
    }

    fn count_in(&mut self, state: ImageState) -> usize {
        let known = self.states.iter().position(|known| known.0 == state);
        let unused = || (1..self.states.len()).find(|&number| self.states[number].1 == 0);
        let number = known.or_else(unused).unwrap_or(self.states.len());
        match self.states.get_mut(number) {
            Some(entry) => *entry = (state, entry.1 + 1),
            None => self.states.push((state, 1)),
        }
        number
    }
}

impl Deref for DescriptorArray {
    type Target = [Descriptor];

    fn deref(&self) -> &[Descriptor] {
        &self.0.descriptors
    }
}

impl FromIterator<Descriptor> for DescriptorArray {
    fn from_iter<I: IntoIterator<Item = Descriptor>>(descriptors: I) -> Self {
        let descriptors: Vec<Descriptor> = descriptors.into_iter().collect();
        let mut array = Self::nulls(descriptors.len());
        for (index, descriptor) in descriptors.into_iter().enumerate() {
            array.set(index, descriptor);
        }
        array
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_follow_each_write_and_spare_clones() {
        let mut array = DescriptorArray::nulls(3);
        array.set(1, Descriptor::Sampler(Sampler::default()));
        let before = array.clone();
        array.set(1, Descriptor::Buffer(Memory::new(12).unwrap().into()));
        let numbers = |array: &DescriptorArray| array.image_states().map(|state| state.0).collect::<Vec<_>>();
        let state_word = DescriptorArray::RECORD_WORDS + DescriptorArray::STATE_WORD;
        assert_eq!((numbers(&before), before.records()[state_word], before.spans()[1].len()), (vec![0, 1], 1, 0));
        assert_eq!((numbers(&array), array.records()[state_word], array.spans()[1].len()), (vec![0], 0, 12));
    }
}
