//! Reads the shadow of device memory after a dispatch, and leaves it as zeros for the next.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use spirkit_runtime::{Pool, Span, lock};

use super::shadow::{Area, AtomicRole, Plan};
use crate::{ByteSet, Footprint};

/// How many cells are looked at together, in the cache.
const CHUNK: usize = 4096;
/// How many a thread takes at a time.
const SHARE: u64 = 16 * CHUNK as u64;

#[derive(Clone, Copy)]
pub(super) struct Shadows<'a> {
    pub writers: Span<'a>,
    pub readers: Span<'a>,
    pub marks: Span<'a>,
    pub atomics: Span<'a>,
}

/// What the cells hold.
#[derive(Default)]
pub(super) struct Tally {
    /// How many have a writer, and a reader.
    pub written: u64,
    pub read: u64,
    /// Whether one has both.
    pub has_both: bool,
    /// Whether one has a reader other than its writer.
    pub has_other_reader: bool,
    /// Whether one has an atomic beside a plain access, or an atomic store beside a sum.
    pub has_atomic_conflict: bool,
    /// For each area, the bytes that were read and those that were written, if they are wanted.
    touched: BTreeMap<usize, [ByteSet; 2]>,
}

impl Tally {
    pub fn of(plan: &Plan, shadows: Shadows<'_>, pool: &Pool, wants_footprints: bool) -> Self {
        let mut shares = Vec::new();
        for (at, Area { cells, .. }) in plan.areas.iter().enumerate() {
            shares.extend(cells.clone().step_by(SHARE as usize).map(|start| (at, start..cells.end.min(start + SHARE))));
        }
        let all = Mutex::new(Self::default());
        let Ok(()) = pool.run(shares.len() as u64, |claims| {
            let (mut own, mut chunk) = (Self::default(), Chunk::default());
            for (at, cells) in claims.flatten().map(|share| &shares[share as usize]) {
                for start in cells.clone().step_by(CHUNK) {
                    chunk.take(&plan.areas[*at], shadows, start..cells.end.min(start + CHUNK as u64));
                    own.add_chunk(&plan.areas[*at], &chunk);
                    if wants_footprints {
                        chunk.add_touched(&plan.areas[*at], own.touched.entry(*at).or_default());
                    }
                }
            }
            lock(&all).merge(own);
            Ok::<_, Infallible>(())
        });
        all.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn add_chunk(&mut self, area: &Area, chunk: &Chunk) {
        if !area.has_owners {
            return;
        }
        let mut written = 0u32;
        let mut read = 0u32;
        let mut has_both = false;
        let mut has_other_reader = false;
        for (writer, reader) in chunk.owners() {
            let is_both = (writer != 0) & (reader != 0);
            written += u32::from(writer != 0);
            read += u32::from(reader != 0);
            has_both |= is_both;
            has_other_reader |= is_both & (writer != reader);
        }
        let mut has_atomic_conflict = false;
        for ((writer, reader), roles) in chunk.owners().zip(&chunk.atomics) {
            let is_reset = roles[AtomicRole::Store as usize] & roles[AtomicRole::Sum as usize] != 0;
            has_atomic_conflict |= is_reset | (*roles != [0; 4]) & (writer | reader != 0);
        }
        let (written, read) = (written.into(), read.into());
        self.merge(Self { written, read, has_both, has_other_reader, has_atomic_conflict, touched: BTreeMap::new() });
    }

    fn merge(&mut self, other: Self) {
        self.written += other.written;
        self.read += other.read;
        self.has_both |= other.has_both;
        self.has_other_reader |= other.has_other_reader;
        self.has_atomic_conflict |= other.has_atomic_conflict;
        for (area, sets) in other.touched {
            self.touched.entry(area).or_default().iter_mut().zip(sets).for_each(|(all, more)| all.add(more));
        }
    }

    pub fn footprints(self, plan: &Plan) -> Vec<Footprint> {
        let footprint = |(at, [read, written]): (usize, [ByteSet; 2])| Footprint {
            memory: plan.areas[at].range.memory.clone(),
            read,
            written,
        };
        Footprint::joined(self.touched.into_iter().map(footprint))
    }
}

/// A copy of some cells. What no access of the area could have set stays zero.
#[derive(Default)]
struct Chunk {
    first_cell: u64,
    writers: Vec<[u8; 4]>,
    readers: Vec<[u8; 4]>,
    /// Empty unless the area has atomics.
    atomics: Vec<[u8; 4]>,
    /// For each cell, 1 if it belongs to the set that is being made.
    is_set: Vec<u8>,
}

impl Chunk {
    fn take(&mut self, area: &Area, shadows: Shadows<'_>, cells: Range<u64>) {
        let count = (cells.end - cells.start) as usize;
        let take = |is_used: bool, from: Span<'_>, into: &mut [u8]| {
            if is_used {
                let span = from.slice(cells.start * (into.len() / count) as u64, into.len() as u64);
                span.read(0, into);
                span.fill(&[0; 256]);
            } else {
                into.fill(0);
            }
        };
        self.first_cell = cells.start;
        if !area.has_owners {
            self.is_set.resize(count, 0);
            return take(true, shadows.marks, &mut self.is_set);
        }
        self.writers.resize(count, [0; 4]);
        self.readers.resize(count, [0; 4]);
        self.atomics.resize(if area.usage.atomics != 0 { count } else { 0 }, [0; 4]);
        take(area.usage.writes != 0, shadows.writers, self.writers.as_flattened_mut());
        take(area.usage.reads != 0, shadows.readers, self.readers.as_flattened_mut());
        take(area.usage.atomics != 0, shadows.atomics, self.atomics.as_flattened_mut());
    }

    /// Each cell's writer and reader.
    fn owners(&self) -> impl Iterator<Item = (u32, u32)> {
        self.writers.iter().zip(&self.readers).map(|(&w, &r)| (u32::from_le_bytes(w), u32::from_le_bytes(r)))
    }

    fn add_touched(&mut self, area: &Area, [read, written]: &mut [ByteSet; 2]) {
        let start = area.range.offset + (self.first_cell - area.cells.start) * area.cell_bytes;
        if !area.has_owners {
            return add_cells(&self.is_set, start, area.cell_bytes, read);
        }
        let sides = [(&self.readers, AtomicRole::Load, read), (&self.writers, AtomicRole::Store, written)];
        for (owners, role, set) in sides {
            self.is_set.clear();
            self.is_set.extend(owners.iter().map(|&owner| u8::from(owner != [0; 4])));
            for (is_set, roles) in self.is_set.iter_mut().zip(&self.atomics) {
                *is_set |=
                    roles[role as usize] | roles[AtomicRole::Exchange as usize] | roles[AtomicRole::Sum as usize];
            }
            add_cells(&self.is_set, start, area.cell_bytes, set);
        }
    }
}

/// Adds the bytes of the cells that are set. The first cell lies at `start`.
fn add_cells(is_set: &[u8], start: u64, cell_bytes: u64, set: &mut ByteSet) {
    /// A product with this gathers the low bits of eight bytes in its top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let end = start + is_set.len() as u64 * cell_bytes;
    match is_set.iter().fold((1, 0), |(all, any), cell| (all & cell, any | cell)) {
        (_, 0) => return,
        (1, _) => return set.extend(std::iter::once(start..end)),
        _ => {}
    }
    // For each pattern of as many cells as a word has room for, the bits of their bytes.
    let at_once: u64 = 1 << (64 / cell_bytes).min(8).ilog2();
    let mut spread = [0u64; 256];
    for cells in 1..1usize << at_once {
        let lowest = u64::MAX >> (64 - cell_bytes) << (u64::from(cells.trailing_zeros()) * cell_bytes);
        spread[cells] = spread[cells & (cells - 1)] | lowest;
    }
    let (whole, rest) = is_set.as_chunks::<8>();
    let last = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0));
    let mut words = Vec::with_capacity((end - start) as usize / 64 + 16);
    let (mut pending, mut filled) = (0u128, start % 64);
    for eight in whole.iter().chain([&last]) {
        let mut cells = (u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56) as usize;
        for _ in 0..8 / at_once {
            pending |= u128::from(spread[cells & ((1 << at_once) - 1)]) << filled;
            (cells, filled) = (cells >> at_once, filled + at_once * cell_bytes);
            if filled >= 64 {
                words.push(pending as u64);
                (pending, filled) = (pending >> 64, filled - 64);
            }
        }
    }
    words.push(pending as u64);
    set.insert_words(start / 64, &words);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_of_any_size_and_start_become_their_bytes() {
        let is_set: Vec<u8> = (0..1003u32).map(|at| u8::from(at * at % 7 < 3)).collect();
        for (cell_bytes, start) in [(1, 0), (2, 6), (3, 16_001), (4, 60), (8, 8), (12, 4), (16, 16_368), (32, 32)] {
            let bytes = |(at, _): (u64, _)| start + at * cell_bytes..start + (at + 1) * cell_bytes;
            let expected: ByteSet = (0..).zip(&is_set).filter(|&(_, &cell)| cell == 1).map(bytes).collect();
            let mut set = ByteSet::default();
            add_cells(&is_set, start, cell_bytes, &mut set);
            assert_eq!(set.ranges(), expected.ranges(), "{cell_bytes}");
        }
    }
}
