//! The bytes that a dispatch reads and writes.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirkit_runtime::Memory;

use crate::machine::{Lanes, ScalarAccess};

/// What a dispatch did to one allocation. The ranges are sorted, and neither overlap nor touch.
#[derive(Clone, Debug)]
pub struct Footprint {
    /// The allocation.
    pub memory: Arc<Memory>,
    /// The bytes that were read, by atomics too.
    pub read: Vec<Range<u64>>,
    /// The bytes that were written, by atomics too.
    pub written: Vec<Range<u64>>,
}

impl Footprint {
    /// One for each allocation that was touched, of pieces whose ranges may be in any order.
    pub(crate) fn joined(pieces: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut all = BTreeMap::<usize, Self>::new();
        for piece in pieces.into_iter().filter(|piece| piece.read.len() + piece.written.len() > 0) {
            let blank = || Self { memory: piece.memory.clone(), read: Vec::new(), written: Vec::new() };
            let whole = all.entry(Arc::as_ptr(&piece.memory).addr()).or_insert_with(blank);
            whole.read.extend(piece.read);
            whole.written.extend(piece.written);
        }
        all.values_mut().flat_map(|whole| [&mut whole.read, &mut whole.written]).for_each(join);
        all.into_values().collect()
    }

    /// How many bytes were read or written.
    pub(crate) fn bytes(&self) -> u64 {
        let mut all = [&self.read[..], &self.written].concat();
        join(&mut all);
        all.iter().map(|range| range.end - range.start).sum()
    }
}

fn join(ranges: &mut Vec<Range<u64>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let touches = next.start <= last.end;
        if touches {
            last.end = last.end.max(next.end);
        }
        touches
    });
}

/// A set of byte offsets, as a word for each 64.
#[derive(Default)]
struct ByteSet(FxHashMap<u64, u64>);

impl ByteSet {
    fn insert(&mut self, at: u64, size: u8) {
        let bits = ((1u128 << size) - 1) << (at % 64);
        for (word, bits) in [(at / 64, bits as u64), (at / 64 + 1, (bits >> 64) as u64)] {
            if bits != 0 {
                *self.0.entry(word).or_default() |= bits;
            }
        }
    }

    fn ranges(self) -> Vec<Range<u64>> {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for (word, mut bits) in self.0.into_iter().collect::<BTreeMap<_, _>>() {
            while bits != 0 {
                let (skipped, len) = (bits.trailing_zeros(), (bits >> bits.trailing_zeros()).trailing_ones());
                let start = word * 64 + u64::from(skipped);
                match ranges.last_mut() {
                    Some(last) if last.end == start => last.end += u64::from(len),
                    _ => ranges.push(start..start + u64::from(len)),
                }
                bits &= u64::MAX.unbounded_shl(skipped + len);
            }
        }
        ranges
    }
}

/// What is read and what is written, by the address of the allocation.
#[derive(Default)]
pub(super) struct Footprints(BTreeMap<usize, (Arc<Memory>, [ByteSet; 2])>);

impl Footprints {
    fn of(&mut self, memory: &Arc<Memory>) -> &mut [ByteSet; 2] {
        &mut self.0.entry(Arc::as_ptr(memory).addr()).or_insert_with(|| (memory.clone(), Default::default())).1
    }

    pub fn add(&mut self, access: &ScalarAccess<'_>, lanes: Lanes, reads_and_writes: [bool; 2]) {
        let Some(range) = access.backing.range() else { return };
        if lanes.is_empty() {
            return;
        }
        for (set, _) in self.of(&range.memory).iter_mut().zip(reads_and_writes).filter(|(_, does)| *does) {
            lanes.into_iter().for_each(|lane| set.insert(range.offset + access.offset(lane), access.part.size));
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (memory, sets) in other.0.into_values() {
            for (set, more) in self.of(&memory).iter_mut().zip(sets) {
                more.0.into_iter().for_each(|(word, bits)| *set.0.entry(word).or_default() |= bits);
            }
        }
    }

    pub fn into_ranges(self) -> Vec<Footprint> {
        let footprint = |(memory, sets): (_, [ByteSet; 2])| {
            let [read, written] = sets.map(ByteSet::ranges);
            Footprint { memory, read, written }
        };
        self.0.into_values().map(footprint).collect()
    }
}
