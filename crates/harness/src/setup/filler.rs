//! Streams of values, for patterns and for generated inputs.

use spirkit_data::{Pattern, ScalarExt};
use spirkit_ir::{Scalar, ScalarKind};

/// Generated integers are below this, so that they serve as counts and indices.
pub(super) const SMALL: u64 = 16;

/// A repeatable stream of values: SplitMix64, started from the seed and a resource's name.
pub(super) struct Filler {
    pattern: Pattern,
    state: u64,
    index: u64,
    /// Random integers are below it.
    bound: u64,
}

impl Filler {
    pub fn new(pattern: Pattern, seed: u64, label: &str, bound: u64) -> Self {
        let mut filler = Self { pattern, state: seed, index: 0, bound: bound.max(1) };
        for byte in label.bytes() {
            filler.state = filler.random() ^ u64::from(byte);
        }
        filler
    }

    fn random(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    #[inline(always)]
    pub fn next(&mut self, scalar: Scalar) -> u64 {
        self.index += 1;
        match (self.pattern, scalar.kind) {
            (Pattern::Zeros, _) => 0,
            (Pattern::Iota, ScalarKind::Float) => scalar.round((self.index - 1) as f64),
            (Pattern::Iota, _) => (self.index - 1) & scalar.mask(),
            (Pattern::Random, ScalarKind::Float) => {
                let digits = if scalar.bits == 16 { 11 } else { 24 };
                let kept = (self.random() >> 40) as u32 & u32::MAX << (24 - digits);
                scalar.round(f64::from(kept) / f64::from(1 << 24))
            }
            (Pattern::Random, _) => (self.random() % self.bound) & scalar.mask(),
        }
    }

    /// Never zero, so that it can divide. Floats lie below 1, and are short enough to add up exactly in any order.
    #[inline(always)]
    pub fn tame(&mut self, scalar: Scalar) -> u64 {
        match scalar.kind {
            ScalarKind::Float => scalar.round((1 + self.random() % 63) as f64 / 64.0),
            ScalarKind::Bool => self.random() & 1,
            ScalarKind::Signed | ScalarKind::Unsigned => 1 + self.random() % (SMALL - 1),
        }
    }
}
