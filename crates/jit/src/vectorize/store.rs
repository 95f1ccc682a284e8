//! Stores: whole vectors where the address is regular and every lane is on, and else one lane at a time.
//!
//! Lanes take effect in rising order. Memory that other threads share is never written for an inactive lane.

use super::arithmetic::{HIGH_HALVES, LOW_HALVES};
use super::place::Place;
use super::{Parts, Vectorizer};
use crate::analysis::VECTOR_LANES;
use crate::context::ContextLayout;
use crate::kernel::Value;
use crate::lanes::{Address, Load, Op, Reg, ScalarOp, Store, VECTOR_BYTES, VectorOp, Width};

const HALF: usize = VECTOR_LANES as usize / 2;

impl Vectorizer<'_> {
    pub(super) fn store(&mut self, place: &Place, data: &[Value]) {
        if place.is_uniform && data.iter().all(|&word| self.shapes.of_value(word).is_uniform()) {
            let words: Vec<Reg> = data.iter().map(|&word| self.scalar(word)).collect();
            return self.store_elements(place, place.starts[0], place.constants[0][0], |_, word| words[word as usize]);
        }
        let words: Vec<Parts> = data.iter().map(|&word| self.vector(word)).collect();
        let Some((regular, mut tests)) = self.regular(place).filter(|_| !place.is_uniform) else {
            return self.scatter(place, data);
        };
        let is_dense = (0..self.mask.len()).all(|part| regular.step(part) == Some(place.bytes.into()));
        if !(place.is_owned && is_dense && place.bytes == 4) {
            tests.push(self.all(&self.mask.clone()));
        }
        let whole = |this: &mut Self| {
            this.prefetch_rows(&regular);
            for part in 0..this.mask.len() {
                this.store_regular(&regular, part, &words.iter().map(|word| word[part]).collect::<Vec<_>>(), is_dense);
            }
            Vec::new()
        };
        let scattered = |this: &mut Self| {
            this.scatter(place, data);
            Vec::new()
        };
        self.guarded(&tests, whole, scattered);
    }

    fn store_regular(&mut self, place: &Place, part: usize, words: &[Reg], is_dense: bool) {
        let origin = self.offset_by(place.origin, place.starts[part]);
        let addresses = place.constants[part].map(|at| origin.plus(at as i32));
        match (place.bytes, words) {
            (2, &[word]) if is_dense => {
                let halves = self.narrowed(word);
                self.b.store(Store::LowHalf, addresses[0], halves);
            }
            _ if self.b.known_fill(self.mask[part]) == Some(0) => {}
            (4, &[mut word]) if is_dense => {
                if place.is_owned {
                    let old = self.b.load(Load::Vector, addresses[0]);
                    word = self.b.blend(self.mask[part], word, old);
                }
                self.b.store(Store::Vector, addresses[0], word);
            }
            (8, &[first, second]) if is_dense => {
                let pairs = [VectorOp::ZipLow, VectorOp::ZipHigh].map(|zip| self.b.vector(zip, first, second));
                for (halves, at) in [(LOW_HALVES, 0), (HIGH_HALVES, VECTOR_BYTES as i32)] {
                    let sorted = self.with_imm(VectorOp::PickHalves, &pairs, halves);
                    self.b.store(Store::Vector, addresses[0].plus(at), sorted);
                }
            }
            (16, &[a, b, c, d]) => {
                let rows = self.transpose([a, b, c, d]);
                for (lane, address) in addresses.into_iter().enumerate() {
                    self.b.store(
                        if lane < HALF { Store::LowHalf } else { Store::HighHalf },
                        address,
                        rows[lane % HALF],
                    );
                }
            }
            _ => {
                for (lane, address) in addresses.into_iter().enumerate() {
                    for (&word, at) in words.iter().zip((0..).step_by(4)) {
                        let half = if lane < HALF {
                            word
                        } else {
                            self.with_imm(VectorOp::PickHalves, &[word, word], HIGH_HALVES)
                        };
                        let bytes = place.bytes.min(4) as u8;
                        self.b.store(
                            Store::Piece { bytes, index: (lane % HALF) as u8 * (4 / bytes) },
                            address.plus(at),
                            half,
                        );
                    }
                }
            }
        }
    }

    /// Puts the lanes' offsets in scratch row 0, unless they are all the same.
    pub(super) fn stage_offsets(&mut self, place: &Place) {
        if !place.is_uniform {
            let offsets = self.offsets(place);
            self.write_row(0, &offsets);
        }
    }

    /// One lane's staged offset, as a scalar and a constant.
    pub(super) fn lane_offset(&mut self, place: &Place, lane: Reg) -> (Reg, i64) {
        if place.is_uniform {
            return (place.starts[0], place.constants[0][0]);
        }
        let offset = self.read_lane(0, lane);
        (if place.is_proved { offset } else { self.b.pure(Op::SignExtend, &[offset], 0) }, 0)
    }

    fn scatter(&mut self, place: &Place, data: &[Value]) {
        self.stage_offsets(place);
        let words: Vec<_> = data.iter().zip(1..).map(|(&word, number)| self.stage(number, word)).collect();
        let store_lane = |this: &mut Self, lane: Reg| {
            let (start, constant) = this.lane_offset(place, lane);
            let word = |this: &mut Self, word: u32| this.staged(words[word as usize], lane);
            let by_element = |this: &mut Self| {
                this.store_elements(place, start, constant, word);
                Vec::new()
            };
            if place.bytes == place.element {
                return by_element(this);
            }
            let fits = this.fits(place, start, constant, place.bytes.into());
            let whole = |this: &mut Self| {
                let address = this.offset_by(place.origin, start).plus(constant as i32);
                this.store_words(address, place.bytes, 0, word);
                Vec::new()
            };
            this.guarded(&[fits], whole, by_element)
        };
        // A uniform address is nearly always written by one chosen lane.
        if place.bytes == place.element && !place.is_uniform {
            self.each_lane_briefly(|this, lane| _ = store_lane(this, lane));
        } else {
            self.each_lane(&[], |this, lane, _| store_lane(this, lane));
        }
    }

    /// Stores one lane's elements, each checked alone.
    fn store_elements(
        &mut self,
        place: &Place,
        start: Reg,
        constant: i64,
        word: impl Fn(&mut Self, u32) -> Reg + Copy,
    ) {
        for at in (0..place.bytes).step_by(place.element as usize) {
            let address = self.checked(place, start, constant + i64::from(at), place.element, ContextLayout::DUMP);
            self.store_words(address, place.element, at, word);
        }
    }

    /// Stores the `bytes` bytes of a lane's data that start at byte `from`.
    fn store_words(&mut self, address: Address, bytes: u32, from: u32, word: impl Fn(&mut Self, u32) -> Reg) {
        for at in (0..bytes).step_by(4) {
            let word = word(self, (from + at) / 4);
            let piece = self.b.scalar_by(ScalarOp::UShr, Width::W32, word, (from % 4 * 8).into());
            self.b.store(Store::Scalar(bytes.min(4) as u8), address.plus(at as i32), piece);
        }
    }
}
