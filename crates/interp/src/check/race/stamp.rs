//! One word that says who made an access, where in the shader, and when.

use crate::program::{Program, SiteId};

/// A thread's number above its clock, which ticks when a workgroup starts and at each release.
///
/// A thread runs one workgroup at a time, so the moments of a workgroup are a range that no other shares.
pub(super) type Moment = u64;

/// From the top: a moment, a site and an invocation's index. Zero stands for no access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub const NONE: Self = Self(0);
}

/// The widths of a stamp's fields, which depend on the shader.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamps {
    site_shift: u32,
    moment_shift: u32,
    clock_bits: u32,
}

impl Stamps {
    pub fn new(program: &Program, threads: usize) -> Self {
        let bits = |count: usize| count.next_power_of_two().ilog2();
        let site_shift = bits(program.invocations());
        let moment_shift = site_shift + bits(program.sites.len());
        Self { site_shift, moment_shift, clock_bits: 63u32.saturating_sub(moment_shift + bits(threads)) }
    }

    /// The moments that a thread can use.
    pub fn moments(self, thread: usize) -> std::ops::Range<Moment> {
        (thread as u64) << self.clock_bits..(thread as u64 + 1) << self.clock_bits
    }

    pub fn thread(self, moment: Moment) -> usize {
        (moment >> self.clock_bits) as usize
    }

    #[inline]
    pub fn stamp(self, moment: Moment, site: SiteId, invocation: usize) -> Stamp {
        Stamp(moment << self.moment_shift | u64::from(site.0) << self.site_shift | invocation as u64)
    }

    #[inline]
    pub fn moment(self, stamp: Stamp) -> Moment {
        stamp.0 >> self.moment_shift
    }

    #[inline]
    pub fn site(self, stamp: Stamp) -> SiteId {
        SiteId(((stamp.0 & ((1 << self.moment_shift) - 1)) >> self.site_shift) as u32)
    }

    #[inline]
    pub fn invocation(self, stamp: Stamp) -> usize {
        (stamp.0 & ((1 << self.site_shift) - 1)) as usize
    }
}
