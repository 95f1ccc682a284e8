//! One word that says who made an access, where in the shader, and when.

use std::ops::Range;

use crate::program::{Program, SiteId};

/// Logical time: a detector's number above its clock, which ticks when a workgroup starts and at each barrier and
/// release.
///
/// A detector watches one workgroup at a time, so the times of a workgroup are a range that no other shares.
pub(super) type Time = u64;

/// From the top: a time, a site and an invocation's index. Zero stands for no access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ShadowWord(u64);

impl ShadowWord {
    pub const NONE: Self = Self(0);
}

/// The widths of a shadow word's fields, which depend on the shader.
#[derive(Clone, Copy, Debug)]
pub(super) struct WordFormat {
    site_shift: u32,
    time_shift: u32,
    clock_bits: u32,
}

impl WordFormat {
    pub fn new(program: &Program, detectors: usize) -> Self {
        let bits = |count: usize| count.next_power_of_two().ilog2();
        let site_shift = bits(program.invocations());
        let time_shift = site_shift + bits(program.sites.len());
        Self { site_shift, time_shift, clock_bits: 63u32.saturating_sub(time_shift + bits(detectors)) }
    }

    /// The times that a detector can use.
    pub fn times(self, detector: usize) -> Range<Time> {
        (detector as u64) << self.clock_bits..(detector as u64 + 1) << self.clock_bits
    }

    pub fn detector(self, time: Time) -> usize {
        (time >> self.clock_bits) as usize
    }

    #[inline]
    pub fn word(self, time: Time, site: SiteId, invocation: usize) -> ShadowWord {
        ShadowWord(time << self.time_shift | u64::from(site.0) << self.site_shift | invocation as u64)
    }

    #[inline]
    pub fn time(self, word: ShadowWord) -> Time {
        word.0 >> self.time_shift
    }

    #[inline]
    pub fn site(self, word: ShadowWord) -> SiteId {
        SiteId(((word.0 & ((1 << self.time_shift) - 1)) >> self.site_shift) as u32)
    }

    #[inline]
    pub fn invocation(self, word: ShadowWord) -> usize {
        (word.0 & ((1 << self.site_shift) - 1)) as usize
    }
}
