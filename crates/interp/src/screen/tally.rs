//! Reads the shadow of device memory after a dispatch, and leaves it as zeros for the next.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use spirkit_runtime::{Pool, Span};

use super::shadow::{Area, AtomicRole, Plan};
use crate::Footprint;
use crate::check::lock;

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
    /// For each area, the runs of cells that were read and those that were written, if they are wanted.
    runs: BTreeMap<usize, [Vec<Range<u64>>; 2]>,
}

impl Tally {
    pub fn of(plan: &Plan, shadows: Shadows<'_>, pool: &Pool, wants_runs: bool) -> Self {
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
                    if wants_runs {
                        chunk.add_runs(&plan.areas[*at], own.runs.entry(*at).or_default());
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
        let (mut written, mut read, mut has_both, mut has_other_reader) = (0u32, 0u32, false, false);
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
        self.merge(Self { written, read, has_both, has_other_reader, has_atomic_conflict, runs: BTreeMap::new() });
    }

    fn merge(&mut self, other: Self) {
        self.written += other.written;
        self.read += other.read;
        self.has_both |= other.has_both;
        self.has_other_reader |= other.has_other_reader;
        self.has_atomic_conflict |= other.has_atomic_conflict;
        for (area, runs) in other.runs {
            self.runs.entry(area).or_default().iter_mut().zip(runs).for_each(|(all, more)| all.extend(more));
        }
    }

    pub fn footprints(self, plan: &Plan) -> Vec<Footprint> {
        Footprint::joined(self.runs.into_iter().map(|(at, runs)| {
            let Area { range, cells, cell_bytes, .. } = &plan.areas[at];
            let byte = |cell: u64| range.offset + (cell - cells.start) * cell_bytes;
            let [read, written] = runs.map(|runs| runs.into_iter().map(|run| byte(run.start)..byte(run.end)).collect());
            Footprint { memory: range.memory.clone(), read, written }
        }))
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
    /// For each cell, whether it belongs to the runs that are being sought.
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

    fn add_runs(&mut self, area: &Area, [read, written]: &mut [Vec<Range<u64>>; 2]) {
        if !area.has_owners {
            return add_runs(&self.is_set, self.first_cell, read);
        }
        let sides = [(&self.readers, AtomicRole::Load, read), (&self.writers, AtomicRole::Store, written)];
        for (owners, role, runs) in sides {
            self.is_set.clear();
            self.is_set.extend(owners.iter().map(|&owner| u8::from(owner != [0; 4])));
            for (is_set, roles) in self.is_set.iter_mut().zip(&self.atomics) {
                *is_set |=
                    roles[role as usize] | roles[AtomicRole::Exchange as usize] | roles[AtomicRole::Sum as usize];
            }
            add_runs(&self.is_set, self.first_cell, runs);
        }
    }
}

/// Adds the runs of ones among some cells, of which the first has this number.
fn add_runs(is_set: &[u8], first: u64, runs: &mut Vec<Range<u64>>) {
    const BLOCK: usize = 64;
    let mut add = |start: u64, len: usize| match runs.last_mut() {
        Some(last) if last.end == start => last.end += len as u64,
        _ => runs.push(start..start + len as u64),
    };
    for (block, start) in is_set.chunks(BLOCK).zip((first..).step_by(BLOCK)) {
        if block == &[1; BLOCK][..block.len()] {
            add(start, block.len());
        } else if block != &[0; BLOCK][..block.len()] {
            (start..).zip(block).filter(|&(_, &is_set)| is_set != 0).for_each(|(cell, _)| add(cell, 1));
        }
    }
}
