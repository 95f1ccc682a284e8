//! Stores: whole vectors where the address is regular, and else one lane at a time.
//!
//! Lanes take effect in rising order. Memory that other threads share is never written for an inactive lane.

use super::addressing::Addressing;
use super::{Parts, Vectorizer};
use crate::context::ContextLayout;
use crate::kernel::Value;
use crate::lanes::{ANY, Address, BLOCK, Conversion, LogicOp, NONE, Op, Reg, ScalarOp, Store, Width};

impl Vectorizer<'_> {
    pub(super) fn store(&mut self, at: &Addressing, data: &[Value]) {
        if at.is_uniform && data.iter().all(|&word| self.shapes.of_value(word).is_uniform()) {
            let words: Vec<Reg> = data.iter().map(|&word| self.scalar(word)).collect();
            return self.store_elements(at, at.starts[0], at.constants[0], |_, word| words[word as usize]);
        }
        if at.is_uniform {
            return self.store_by_lane(at, data);
        }
        let words: Vec<Parts> = data.iter().map(|&word| self.vector(word)).collect();
        if let Some(quads) = self.quads(at) {
            return self.store_quads(at, quads, data[0]);
        }
        let Some((regular, checks)) = self.regular(at) else { return self.scatter(at, data) };
        let mut tests = self.tests_for(&checks);
        let parts = self.live_parts();
        let is_dense = parts.iter().all(|&part| regular.step(part) == Some(at.bytes.into()));
        let machine = self.gang.machine;
        let can_mask =
            if at.bytes == 4 { machine.has_masked_stores || at.is_owned } else { at.bytes < 4 && machine.has_scatters };
        let windows = if is_dense && can_mask { None } else { self.store_windows(&regular) };
        if !(is_dense && can_mask) && windows.is_none() {
            let masks = parts.iter().map(|&part| self.mask[part]);
            let unknown: Parts = masks.filter(|&mask| self.b.known_mask(mask).is_none()).collect();
            if !unknown.is_empty() {
                tests.push(self.all(&unknown));
            }
        }
        let whole = |this: &mut Self| {
            this.prefetch_rows(&regular);
            for (nth, &part) in parts.iter().enumerate() {
                let words: Vec<Reg> = words.iter().map(|word| word[part]).collect();
                if let Some(windows) = &windows {
                    this.store_in_windows(&regular, part, &windows[nth], &words);
                } else if is_dense && (can_mask || this.lanes_known_off(part) == 0) {
                    this.store_dense(&regular, part, &words);
                } else {
                    this.store_apart(&regular, part, &words);
                }
            }
            Vec::new()
        };
        let scattered = |this: &mut Self| {
            this.scatter(at, data);
            Vec::new()
        };
        self.guarded(&tests, whole, scattered);
    }

    fn lanes_known_off(&self, part: usize) -> u32 {
        self.b.known_mask(self.mask[part]).map_or(0, |on| !on & self.gang.machine.all_lanes())
    }

    /// Each lane's bytes follow those of the one before. Unless the store can be masked, all lanes are on.
    fn store_dense(&mut self, at: &Addressing, part: usize, words: &[Reg]) {
        let first = self.offset_by(at.origin, at.starts[part]).plus(at.constants_of(part)[0] as i32);
        let (machine, mask) = (self.gang.machine, self.mask[part]);
        match (at.bytes, words) {
            (4, &[word]) if machine.has_masked_stores || at.is_owned => self.store_masked(at, first, word, mask),
            (4, &[word]) => self.b.store(Store::Vector, first, word),
            (bytes @ ..=2, &[word]) if machine.has_scatters => {
                let op = Op::Store(Store::Masked(bytes as u8), first.offset());
                self.b.effect(op, &[first.base, first.index, word, mask]);
            }
            (2, &[word]) => {
                let halves = self.convert(Conversion::Narrow, word);
                self.b.store(Store::Half, first, halves);
            }
            (8, &[a, b]) => {
                for (vector, nth) in self.interleave(a, b).into_iter().zip(0..) {
                    self.b.store(Store::Vector, first.plus(nth * machine.vector_bytes() as i32), vector);
                }
            }
            _ => self.store_apart(at, part, words),
        }
    }

    /// One store for each run of lanes, for each lane, or for each pair of its words. All lanes are on that may be.
    fn store_apart(&mut self, at: &Addressing, part: usize, words: &[Reg]) {
        let (origin, off) = (self.offset_by(at.origin, at.starts[part]), self.lanes_known_off(part));
        let addresses = at.constants_of(part).iter().map(|&constant| origin.plus(constant as i32)).enumerate();
        let addresses = addresses.filter(|(lane, _)| off >> lane & 1 == 0);
        // Each block of these vectors holds the bytes of `run` lanes, and the vectors take turns.
        let run = 4 * BLOCK / at.bytes as usize;
        let is_in_blocks = run <= self.width() && at.is_in_runs(part, run) && (off == 0 || run == 1);
        let blocks = match (at.bytes, words) {
            (2, &[word]) if is_in_blocks => vec![self.convert(Conversion::Narrow, word)],
            (4, &[word]) if is_in_blocks => vec![word],
            (8, &[a, b]) if is_in_blocks => self.zip(a, b).into(),
            (16, &[a, b, c, d]) => self.transpose([a, b, c, d]).into(),
            _ => Vec::new(),
        };
        if !blocks.is_empty() {
            for (lane, address) in addresses.filter(|(lane, _)| lane % run == 0) {
                let nth = lane / run;
                self.b.store(Store::Block((nth / blocks.len()) as u8), address, blocks[nth % blocks.len()]);
            }
            return;
        }
        for (lane, address) in addresses {
            let lowered = |to: usize| if to < BLOCK { (lane / BLOCK * BLOCK + to) as u32 } else { ANY };
            let within = lane % BLOCK;
            for (words, offset) in words.chunks(2).zip((0..).step_by(8)) {
                let (vector, bytes, index) = match *words {
                    [a, b] => (self.zip(a, b)[within / 2], 8, within % 2),
                    _ => (words[0], at.bytes.min(4), within * 4 / at.bytes.min(4) as usize),
                };
                let block = self.b.shuffle(vector, NONE, lowered);
                self.b.store(Store::Piece { bytes: bytes as u8, index: index as u8 }, address.plus(offset), block);
            }
        }
    }

    /// Right for any offsets: each element of each lane is checked alone.
    pub(super) fn scatter(&mut self, at: &Addressing, data: &[Value]) {
        // The instruction takes as long as a loop over all the lanes, but has no branch to mispredict.
        if !(self.gang.machine.has_scatters && at.element == 4 && at.bytes <= 8) {
            return self.store_by_lane(at, data);
        }
        let offsets = self.offsets(at);
        for (&word, byte) in data.iter().zip((0..).step_by(4)) {
            let (words, fit) = (self.vector(word), self.lanes_that_fit(at, &offsets, byte, 4));
            let origin = at.origin.plus(byte as i32);
            for part in self.live_parts() {
                let lanes = self.b.logic(LogicOp::And, fit[part], self.mask[part]);
                self.b.effect(Op::Scatter(origin.displacement), &[origin.base, offsets[part], words[part], lanes]);
            }
        }
    }

    /// Puts the lanes' offsets in scratch row 0, unless they are all the same.
    pub(super) fn stage_offsets(&mut self, at: &Addressing) {
        if !at.is_uniform {
            let offsets = self.offsets(at);
            self.write_row(0, &offsets);
        }
    }

    /// One lane's staged offset, as a scalar and a constant.
    pub(super) fn lane_offset(&mut self, at: &Addressing, lane: Reg) -> (Reg, i64) {
        if at.is_uniform {
            return (at.starts[0], at.constants[0]);
        }
        let offset = self.read_lane(0, lane);
        (if at.is_proved { offset } else { self.b.pure(Op::SignExtend, &[offset]) }, 0)
    }

    fn store_by_lane(&mut self, at: &Addressing, data: &[Value]) {
        self.stage_offsets(at);
        let words: Vec<_> = data.iter().zip(1..).map(|(&word, number)| self.stage(number, word)).collect();
        let store_lane = |this: &mut Self, lane: Reg| {
            let (start, constant) = this.lane_offset(at, lane);
            let word = |this: &mut Self, word: u32| this.staged(words[word as usize], lane);
            let by_element = |this: &mut Self| {
                this.store_elements(at, start, constant, word);
                Vec::new()
            };
            if at.bytes == at.element {
                return by_element(this);
            }
            let fits = this.fits(at, start, constant, at.bytes.into());
            let whole = |this: &mut Self| {
                let address = this.offset_by(at.origin, start).plus(constant as i32);
                this.store_words(address, at.bytes, 0, word);
                Vec::new()
            };
            this.guarded(&[fits], whole, by_element)
        };
        // A uniform address is nearly always written by one chosen lane.
        if at.bytes == at.element && !at.is_uniform {
            self.each_lane_briefly(|this, lane| _ = store_lane(this, lane));
        } else {
            self.each_lane(&[], |this, lane, _| store_lane(this, lane));
        }
    }

    /// Stores one lane's elements, each checked alone.
    fn store_elements(
        &mut self,
        at: &Addressing,
        start: Reg,
        constant: i64,
        word: impl Fn(&mut Self, u32) -> Reg + Copy,
    ) {
        for byte in (0..at.bytes).step_by(at.element as usize) {
            let address = self.checked(at, start, constant + i64::from(byte), at.element, ContextLayout::DUMP);
            self.store_words(address, at.element, byte, word);
        }
    }

    /// Stores the `bytes` bytes of a lane's data that start at byte `from`.
    fn store_words(&mut self, address: Address, bytes: u32, from: u32, word: impl Fn(&mut Self, u32) -> Reg) {
        for byte in (0..bytes).step_by(4) {
            let word = word(self, (from + byte) / 4);
            let piece = self.b.scalar_by(ScalarOp::UShr, Width::W32, word, (from % 4 * 8).into());
            self.b.store(Store::Scalar(bytes.min(4) as u8), address.plus(byte as i32), piece);
        }
    }
}
