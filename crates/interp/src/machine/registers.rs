//! Sets of lanes, and the registers of a batch.

use std::ops::{BitAnd, BitOr, BitOrAssign, Index, IndexMut, Not, Range};

use crate::program::Reg;

pub(crate) const MAX_LANES: usize = 64;

/// Arithmetic runs on this many lanes at a time.
pub(super) const CHUNK: usize = 8;

/// A set of a batch's lanes, which it yields in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lanes(pub u64);

impl Lanes {
    pub const NONE: Self = Self(0);

    /// `range` is not empty.
    pub fn range(range: Range<usize>) -> Self {
        Self(u64::MAX >> (MAX_LANES - range.len()) << range.start)
    }

    pub fn only(lane: usize) -> Self {
        Self(1 << lane)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    pub fn first(self) -> Option<usize> {
        if self.is_empty() { None } else { Some(self.0.trailing_zeros() as usize) }
    }

    pub fn len(self) -> u64 {
        self.0.count_ones().into()
    }

    /// Those whose value passes a test. The test also sees the other lanes' values.
    #[inline]
    pub fn matching(self, values: &[u64], test: impl Fn(u64) -> bool) -> Self {
        let byte = |chunk: &[u64; CHUNK]| (0..CHUNK).fold(0, |bits, lane| bits | u64::from(test(chunk[lane])) << lane);
        self & Self(values.as_chunks().0.iter().rfold(0, |bits, chunk| bits << CHUNK | byte(chunk)))
    }

    /// Every lane of each subgroup that has one of these.
    pub fn whole_subgroups(self, size: u32) -> Self {
        let subgroups = (0..MAX_LANES).step_by(size as usize).map(|first| Self::range(first..first + size as usize));
        subgroups.filter(|&subgroup| !(subgroup & self).is_empty()).fold(Self::NONE, BitOr::bitor)
    }

    /// The chunks from the first lane's to the last one's.
    pub(super) fn chunks(self) -> Range<usize> {
        self.0.trailing_zeros() as usize / CHUNK..(MAX_LANES - self.0.leading_zeros() as usize).div_ceil(CHUNK)
    }
}

impl IntoIterator for Lanes {
    type Item = usize;
    type IntoIter = EachLane;

    fn into_iter(self) -> EachLane {
        EachLane(self)
    }
}

#[derive(Clone)]
pub(crate) struct EachLane(Lanes);

impl Iterator for EachLane {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let lane = self.0.first()?;
        self.0.0 &= self.0.0 - 1;
        Some(lane)
    }
}

impl FromIterator<usize> for Lanes {
    fn from_iter<I: IntoIterator<Item = usize>>(lanes: I) -> Self {
        Self(lanes.into_iter().fold(0, |bits, lane| bits | 1 << lane))
    }
}

impl BitAnd for Lanes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Lanes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Lanes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl Not for Lanes {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// Zero-extended bits, indexed by register and then by lane.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Registers {
    pub(super) chunks: Vec<[u64; CHUNK]>,
    /// The chunks in a register.
    pub(super) stride: usize,
}

impl Registers {
    pub(super) fn new(count: usize, lanes: usize) -> Self {
        let stride = lanes.div_ceil(CHUNK);
        Self { chunks: vec![[0; CHUNK]; count * stride], stride }
    }

    pub fn len(&self) -> usize {
        self.chunks.len() / self.stride
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.chunks)
    }

    pub(super) fn grow(&mut self, count: usize) {
        self.chunks.resize(count * self.stride, [0; CHUNK]);
    }

    pub(super) fn clear(&mut self, first: Reg, count: u32) {
        self.chunks[first.index() * self.stride..][..count as usize * self.stride].fill([0; CHUNK]);
    }

    /// A register's values, to read while others are written.
    pub(super) fn copy(&self, register: Reg) -> [u64; MAX_LANES] {
        let (values, mut copy) = (&self[register], [0; MAX_LANES]);
        copy[..values.len()].copy_from_slice(values);
        copy
    }
}

impl Index<Reg> for Registers {
    type Output = [u64];

    #[inline]
    fn index(&self, register: Reg) -> &[u64] {
        self.chunks[register.index() * self.stride..][..self.stride].as_flattened()
    }
}

impl IndexMut<Reg> for Registers {
    #[inline]
    fn index_mut(&mut self, register: Reg) -> &mut [u64] {
        self.chunks[register.index() * self.stride..][..self.stride].as_flattened_mut()
    }
}
