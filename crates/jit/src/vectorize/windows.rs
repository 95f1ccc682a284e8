//! Accesses whose lanes lie close together, though not in order: `a[2 * i]`, `a[i ^ 4]`, or rows of `vec3`s.
//!
//! The words that a part touches are covered by a few whole vectors of memory, its *windows*, and shuffles move the
//! lanes between those and their places.

use smallvec::SmallVec;

use super::Vectorizer;
use super::addressing::Addressing;
use super::shuffles::Sources;
use crate::lanes::{ANY, Address, Load, LogicOp, NONE, Op, Reg, Store};

pub struct Windows {
    /// The offset of each, counted as the access's constants are.
    starts: SmallVec<[i64; 4]>,
    /// For each word of a lane's row: which word of the windows each lane touches, or [`ANY`] if it is known to be off.
    positions: Vec<Sources>,
}

impl Vectorizer<'_> {
    /// `None` if it would take more than `most`, or if the lanes' words are out of step.
    pub(super) fn windows(&self, at: &Addressing, part: usize, most: usize) -> Option<Windows> {
        let (constants, row_bytes) = (at.constants_of(part), 4 * at.words() as i64);
        let vector_bytes = i64::from(self.gang.machine.vector_bytes());
        if constants.iter().any(|constant| (constant - constants[0]) % 4 != 0) {
            return None;
        }
        let may_be_on = self.b.known_mask(self.mask[part]).unwrap_or(!0);
        let rows = || constants.iter().zip(0..).map(|(&first, lane)| (may_be_on >> lane & 1 != 0).then_some(first));
        let mut wanted: Vec<i64> = rows().flatten().flat_map(|first| (first..first + row_bytes).step_by(4)).collect();
        wanted.sort_unstable();
        let cover = |alignment: i64| {
            let mut starts: SmallVec<[i64; 4]> = SmallVec::new();
            for &word in &wanted {
                if starts.last().is_none_or(|start| word >= start + vector_bytes) {
                    starts.push(word - word.rem_euclid(alignment));
                }
            }
            starts
        };
        let mut starts = cover(1);
        // Aligned windows are the same from one access to the next, so a load can be served from an earlier store. They
        // may begin before the memory does, where there is more of the worker's own.
        if at.is_owned && wanted[0] % 4 == 0 && cover(vector_bytes).len() <= starts.len().max(2) {
            starts = cover(vector_bytes);
        }
        if starts.len() > most {
            return None;
        }
        let position = |word: i64| {
            let nth = starts.partition_point(|&start| start <= word) - 1;
            ((nth as i64 * vector_bytes + word - starts[nth]) / 4) as u32
        };
        let of_word = |word: i64| rows().map(|row| row.map_or(ANY, |first| position(first + word))).collect();
        Some(Windows { positions: (0..row_bytes).step_by(4).map(of_word).collect(), starts })
    }

    /// Gives each word of the lanes' rows.
    pub(super) fn load_windows(&mut self, windows: &Windows, origin: Address) -> Vec<Reg> {
        let load = |&start: &i64| self.b.load(Load::Vector, origin.plus(start as i32));
        let vectors: Vec<Reg> = windows.starts.iter().map(load).collect();
        self.pick_all(&vectors, &windows.positions)
    }

    /// The windows of each live part, if every lane's row is whole words that no other lane's overlaps.
    pub(super) fn store_windows(&self, at: &Addressing) -> Option<Vec<Windows>> {
        let machine = self.gang.machine;
        if !(machine.has_cheap_shuffles && machine.has_masked_stores && at.bytes.is_multiple_of(4)) {
            return None;
        }
        let of_part = |part: usize| {
            let windows = self.windows(at, part, 4)?;
            let mut positions: Vec<u32> = windows.positions.iter().flatten().copied().filter(|&at| at != ANY).collect();
            positions.sort_unstable();
            positions.is_sorted_by(|a, b| a < b).then_some(windows)
        };
        self.live_parts().into_iter().map(of_part).collect()
    }

    pub(super) fn store_in_windows(&mut self, at: &Addressing, part: usize, windows: &Windows, words: &[Reg]) {
        let (origin, width) = (self.offset_by(at.origin, at.starts[part]), self.width());
        let mut sources = vec![Sources::from_elem(ANY, width); windows.starts.len()];
        for (&position, source) in windows.positions.iter().flatten().zip(0..).filter(|&(&position, _)| position != ANY)
        {
            sources[position as usize / width][position as usize % width] = source;
        }
        let values = self.pick_all(words, &sources);
        for ((&start, sources), value) in windows.starts.iter().zip(&sources).zip(values) {
            let mut mask =
                self.b.mask(sources.iter().rev().fold(0, |bits, &source| bits << 1 | u32::from(source != ANY)));
            if self.b.known_mask(self.mask[part]).is_none() {
                let owner = |word: usize| if sources[word] == ANY { ANY } else { sources[word] % width as u32 };
                let lanes = self.b.mask_to_vector(self.mask[part]);
                let moved = self.b.shuffle(lanes, NONE, owner);
                let moved = self.b.vector_to_mask(moved);
                mask = self.b.logic(LogicOp::And, moved, mask);
            }
            self.store_masked(at, origin.plus(start as i32), value, mask);
        }
    }

    /// The words of a vector that `mask` has on. Unless the memory is owned, the machine has masked stores.
    pub(super) fn store_masked(&mut self, at: &Addressing, address: Address, value: Reg, mask: Reg) {
        if at.is_owned || self.b.known_fill(mask) == Some(!0) {
            return self.store_in_own(address, value, mask);
        }
        let masked = |this: &mut Self| {
            this.b.effect(Op::Store(Store::Masked(4), address.offset()), &[address.base, address.index, value, mask]);
            Vec::new()
        };
        if self.gang.machine.has_mask_registers {
            masked(self);
            return;
        }
        // On a Zen 3, a masked store takes many times as long as a plain one.
        let plain = |this: &mut Self| {
            this.b.store(Store::Vector, address, value);
            Vec::new()
        };
        let all = self.all(&[mask]);
        self.guarded(&[all], plain, masked);
    }

    /// Writes the whole vector. A later load can be served from that before it reaches the cache, which it cannot from
    /// a masked store.
    pub(super) fn store_in_own(&mut self, address: Address, value: Reg, mask: Reg) {
        let old = self.b.load(Load::Vector, address);
        let new = self.b.blend(mask, value, old);
        self.b.store(Store::Vector, address, new);
    }
}
