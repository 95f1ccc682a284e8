//! The bytes that a dispatch reads and writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirkit_runtime::Memory;

use super::ByteSet;
use crate::machine::{Lanes, ScalarAccess};

/// What a dispatch did to one allocation.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// The allocation.
    pub memory: Arc<Memory>,
    /// The bytes that were read, by atomics too.
    pub read: ByteSet,
    /// The bytes that were written, by atomics too.
    pub written: ByteSet,
}

impl Footprint {
    /// One for each allocation that was touched.
    pub(crate) fn joined(pieces: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut all = BTreeMap::<usize, Self>::new();
        for piece in pieces.into_iter().filter(|piece| !piece.read.is_empty() || !piece.written.is_empty()) {
            let address = Arc::as_ptr(&piece.memory).addr();
            match all.get_mut(&address) {
                Some(whole) => whole.add(piece),
                None => _ = all.insert(address, piece),
            }
        }
        all.into_values().collect()
    }

    /// Adds more of the same allocation.
    pub fn add(&mut self, more: Self) {
        self.read.add(more.read);
        self.written.add(more.written);
    }

    /// How many bytes were read or written.
    pub(crate) fn bytes(&self) -> u64 {
        let mut all = self.read.clone();
        all.add(self.written.clone());
        all.count()
    }
}

/// The words of a [`ByteSet`] by their numbers, which is quicker to add single bytes to.
#[derive(Default)]
struct Words(FxHashMap<u64, u64>);

impl Words {
    fn insert(&mut self, at: u64, size: u8) {
        let bits = ((1u128 << size) - 1) << (at % 64);
        for (word, bits) in [(at / 64, bits as u64), (at / 64 + 1, (bits >> 64) as u64)] {
            if bits != 0 {
                *self.0.entry(word).or_default() |= bits;
            }
        }
    }

    fn into_set(self) -> ByteSet {
        let mut set = ByteSet::default();
        self.0.into_iter().for_each(|(word, bits)| set.insert_words(word, &[bits]));
        set
    }
}

/// What is read and what is written, by the address of the allocation.
#[derive(Default)]
pub(super) struct Footprints(BTreeMap<usize, (Arc<Memory>, [Words; 2])>);

impl Footprints {
    pub fn add(&mut self, access: &ScalarAccess<'_>, lanes: Lanes, reads_and_writes: [bool; 2]) {
        let Some(range) = access.backing.range() else { return };
        if lanes.is_empty() {
            return;
        }
        let blank = || (range.memory.clone(), Default::default());
        let (_, sets) = self.0.entry(Arc::as_ptr(&range.memory).addr()).or_insert_with(blank);
        for (set, _) in sets.iter_mut().zip(reads_and_writes).filter(|(_, does)| *does) {
            lanes.into_iter().for_each(|lane| set.insert(range.offset + access.offset(lane), access.part.size));
        }
    }

    pub fn finish(self) -> impl Iterator<Item = Footprint> {
        self.0.into_values().map(|(memory, sets)| {
            let [read, written] = sets.map(Words::into_set);
            Footprint { memory, read, written }
        })
    }
}
