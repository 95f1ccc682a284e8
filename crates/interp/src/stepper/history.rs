//! Checkpoints that thin out with age, so that the near past is cheap to reach and memory stays bounded.
//!
//! A checkpoint does not copy buffers. Its *journal* takes a page's old contents just before the first write to it, so
//! applying the journals from the newest backwards puts memory as it was.
//!
//! One is dropped once the gap that it would leave is under half its age. In units of their first spacing, a run at 40
//! has them at about 0, 12, 20, 24, 28, 32, 34, 36, 37, 38, 39 and 40. Their number grows with the logarithm of the
//! run's length, and going back takes time in proportion to how far.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirkit_runtime::{BufferRange, Memory};

/// The least work between two checkpoints, which takes a millisecond or two.
const SPACING: u64 = 1 << 19;
/// Past this, more are dropped, down to the first and the last.
const MOST_BYTES: u64 = 128 << 20;
const PAGE_BYTES: u64 = 1024;

/// What pages held before they were written.
#[derive(Default)]
pub(super) struct Journal {
    /// By the address of their memory, and their number in it.
    pages: FxHashMap<(usize, u64), (Arc<Memory>, Vec<u8>)>,
    latest: (usize, u64),
}

impl Journal {
    /// Comes before a write to some bytes of a range.
    #[inline]
    pub fn save(&mut self, range: &BufferRange, offset: u64, size: u8) {
        if offset >= range.len {
            return;
        }
        let start = range.offset + offset;
        for number in [start, start + u64::from(size) - 1].map(|byte| byte / PAGE_BYTES) {
            let key = (Arc::as_ptr(&range.memory).addr(), number);
            if std::mem::replace(&mut self.latest, key) != key
                && let Entry::Vacant(page) = self.pages.entry(key)
            {
                page.insert((
                    range.memory.clone(),
                    range.memory.span().slice(number * PAGE_BYTES, PAGE_BYTES).to_vec(),
                ));
            }
        }
    }

    fn undo(&mut self) {
        for ((_, number), (memory, bytes)) in std::mem::take(self).pages {
            memory.span().write(number * PAGE_BYTES, &bytes);
        }
    }

    fn append(&mut self, later: Journal) {
        for (key, page) in later.pages {
            self.pages.entry(key).or_insert(page);
        }
    }
}

struct Checkpoint<T> {
    tick: u64,
    work: u64,
    /// Of `saved`.
    bytes: u64,
    saved: T,
    /// Of the writes since, up to the next checkpoint.
    journal: Journal,
}

pub(super) struct History<T>(Vec<Checkpoint<T>>);

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> History<T> {
    /// The one that writes now go through, if there is any checkpoint.
    pub fn journal(&mut self) -> Option<&mut Journal> {
        self.0.last_mut().map(|latest| &mut latest.journal)
    }

    pub fn has_checkpoint(&self) -> bool {
        !self.0.is_empty()
    }

    /// Large states are saved less often, so that saving stays a small part of the time.
    pub fn is_due(&self, work: u64) -> bool {
        self.0.last().is_some_and(|latest| work - latest.work >= SPACING.max(latest.bytes / 4))
    }

    pub fn push(&mut self, tick: u64, work: u64, bytes: u64, saved: T) {
        self.0.push(Checkpoint { tick, work, bytes, saved, journal: Journal::default() });
        for at in (1..self.0.len() - 1).rev() {
            let (gap, age) = self.gap_and_age(at);
            if 2 * gap <= age {
                self.drop_checkpoint(at);
            }
        }
        while self.bytes() > MOST_BYTES {
            let cost = |&at: &usize| {
                let (gap, age) = self.gap_and_age(at);
                16 * gap / (age + SPACING)
            };
            let Some(cheapest) = (1..self.0.len() - 1).min_by_key(cost) else { break };
            self.drop_checkpoint(cheapest);
        }
    }

    /// The work between a checkpoint's neighbours, and since the later of them.
    fn gap_and_age(&self, at: usize) -> (u64, u64) {
        let [before, after, latest] = [at - 1, at + 1, self.0.len() - 1].map(|at| self.0[at].work);
        (after - before, latest - after)
    }

    /// The first journal does not count: it is at most one copy of the buffers, and no thinning could shrink it.
    fn bytes(&self) -> u64 {
        self.0[1..].iter().map(|it| it.bytes + it.journal.pages.len() as u64 * PAGE_BYTES).sum()
    }

    fn drop_checkpoint(&mut self, at: usize) {
        let dropped = self.0.remove(at);
        self.0[at - 1].journal.append(dropped.journal);
    }

    /// Puts memory back as it was at the latest checkpoint before `tick`, or at the first, and forgets those after.
    pub fn undo_to_before(&mut self, tick: u64) -> Option<&T> {
        let kept = self.0.partition_point(|it| it.tick < tick).max(1);
        self.0.iter_mut().skip(kept - 1).rev().for_each(|it| it.journal.undo());
        self.0.truncate(kept);
        self.0.last().map(|it| &it.saved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_few_checkpoints_and_each_restores_its_memory() {
        let range = BufferRange::from(Memory::new(8 * PAGE_BYTES).unwrap());
        let mut history = History::default();
        for tick in 0..20_000 {
            history.push(tick, tick * SPACING, 0, range.span().to_vec());
            // Some of these straddle two pages.
            let offset = tick * 1021 % (range.len - 8);
            history.journal().unwrap().save(&range, offset, 8);
            range.span().store(offset, 8, !tick);
        }
        assert!(history.0.len() < 60, "{} checkpoints", history.0.len());
        for back in [1, 2, 10, 100, 5000, 20_000] {
            assert!(*history.undo_to_before(20_000 - back).unwrap() == range.span().to_vec());
            assert!(20_000 - history.0.last().unwrap().tick <= 2 * back + 2);
        }
    }

    #[test]
    fn large_states_stay_within_the_budget() {
        let mut history = History::default();
        for tick in 0..1000 {
            history.push(tick, tick * SPACING, MOST_BYTES / 5, ());
            assert!(history.bytes() <= MOST_BYTES);
        }
        assert_eq!([history.0[0].tick, history.0.last().unwrap().tick], [0, 999]);
    }
}
