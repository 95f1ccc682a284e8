//! The order in which workgroups and batches run.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

/// Repeatable choices for a shuffled schedule.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shuffle(u64);

impl Shuffle {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// Choices of its own for one workgroup, whichever thread runs that.
    pub(super) fn for_group(self, index: u64) -> Self {
        Self(FxBuildHasher.hash_one((self.0, index)))
    }

    pub(super) fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (self.0 >> 33) as usize % count
    }

    /// The workgroup that starts `index`-th: backwards, from a place that the seed chooses.
    pub(super) fn group(self, index: u64, count: u64) -> u64 {
        let last = count - 1 - self.0 % count;
        if index <= last { last - index } else { count - (index - last) }
    }
}
