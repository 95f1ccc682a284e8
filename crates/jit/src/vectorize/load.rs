//! Loads: one scalar for a uniform address, whole vectors for a regular one, and gathers for the rest.
//!
//! A load may read inactive lanes' bytes and the slack after a span, but only in-bounds bytes reach a result.

use spirkit_ir::scalar::Prim;

use super::mask::row;
use super::place::{LaneOffsets, Place};
use super::{Form, Vectorizer};
use crate::analysis::{Shapes, VECTOR_LANES};
use crate::context::ContextLayout;
use crate::kernel::{Access, Stability};
use crate::lanes::{Address, Load, NONE, Op, Reg, ScalarOp, VECTOR_BYTES, VectorOp, Width};

const LANES: usize = VECTOR_LANES as usize;

impl Vectorizer<'_> {
    pub(super) fn load_uniform(&mut self, place: &Place, access: &Access) -> Vec<Form> {
        let (start, constant) = (place.starts[0], place.constants[0][0]);
        let kind = |bytes: u32| if access.float { Load::Splat } else { Load::Scalar(bytes.min(4) as u8) };
        // Checking each element alone takes no branch, and so can move out of loops.
        let by_element = |this: &mut Self| {
            let mut words = vec![NONE; place.words()];
            for at in (0..place.bytes).step_by(place.element.min(4) as usize) {
                let element = at - at % place.element;
                let address =
                    this.checked(place, start, constant + i64::from(element), place.element, ContextLayout::ZEROS);
                let address = address.plus((at - element) as i32);
                let piece = match access.stability {
                    Stability::Invariant => this.b.load_invariant(kind(place.element), address),
                    _ => this.b.load(kind(place.element), address),
                };
                let word = &mut words[at as usize / 4];
                *word = if at % 4 == 0 {
                    piece
                } else {
                    let raised = this.b.scalar_by(ScalarOp::Shl, Width::W32, piece, (at % 4 * 8).into());
                    this.b.scalar(ScalarOp::Or, Width::W32, *word, raised)
                };
            }
            words
        };
        let can_move = access.stability == Stability::Invariant && self.b.is_invariant(start);
        let words = if can_move || place.is_proved || place.bytes == place.element || !place.bytes.is_multiple_of(4) {
            by_element(self)
        } else {
            let fits = self.fits(place, start, constant, place.bytes.into());
            let address = self.offset_by(place.origin, start).plus(constant as i32);
            let whole = |this: &mut Self| {
                (0..place.words() as i32).map(|word| this.b.load(kind(4), address.plus(4 * word))).collect()
            };
            self.guarded(&[fits], whole, by_element)
        };
        let form =
            |word| if access.float { Form::Vector(self.in_every_part(word)) } else { Form::Affine(word, Shapes::FLAT) };
        words.into_iter().map(form).collect()
    }

    /// Gives the parts of the first word, then those of the next, and so on.
    pub(super) fn load(&mut self, place: &Place) -> Vec<Reg> {
        let gathered = |this: &mut Self| this.gather(place);
        if let Some((regular, tests)) = self.regular(place) {
            let whole = |this: &mut Self| {
                this.prefetch_rows(&regular);
                this.by_part(place, |this, part| this.load_regular(&regular, part))
            };
            return self.guarded(&tests, whole, gathered);
        }
        if place.bytes == place.element && place.bytes <= 4 {
            return gathered(self);
        }
        let offsets = self.offsets(place);
        let fit = self.lanes_that_fit(place, &offsets, 0, place.bytes);
        let strays = self.combine(VectorOp::AndNot, &fit, &self.mask.clone());
        let none_stray = self.none(&strays);
        let by_rows = |this: &mut Self| {
            let safe = this.combine(VectorOp::And, &offsets, &fit);
            this.write_row(0, &safe);
            this.by_part(place, |this, part| {
                let offset = |lane: usize| this.b.load(Load::Scalar(4), row(0).plus(4 * (part * LANES + lane) as i32));
                let addresses = std::array::from_fn(offset).map(|offset| place.origin.indexed(offset, 0));
                this.load_apart(place, addresses)
            })
        };
        self.guarded(&[none_stray], by_rows, gathered)
    }

    fn by_part(&mut self, place: &Place, mut load: impl FnMut(&mut Self, usize) -> Vec<Reg>) -> Vec<Reg> {
        let parts: Vec<Vec<Reg>> =
            (0..self.mask.len()).map(|part| self.in_part(part, |this| load(this, part))).collect();
        (0..place.words()).flat_map(|word| parts.iter().map(move |words| words[word])).collect()
    }

    /// Clears what a word holds beyond the bytes asked for.
    fn trimmed(&mut self, word: Reg, bytes: u32) -> Reg {
        if bytes < 4 { self.b.vector_by(VectorOp::And, word, (1 << (8 * bytes)) - 1) } else { word }
    }

    fn load_regular(&mut self, place: &Place, part: usize) -> Vec<Reg> {
        let (origin, constants) = (self.offset_by(place.origin, place.starts[part]), place.constants[part]);
        let (low, high) = constants.iter().fold((i64::MAX, i64::MIN), |(low, high), &at| (low.min(at), high.max(at)));
        let first = origin.plus(low as i32);
        if place.bytes <= 2 && place.step(part) == Some(place.bytes.into()) {
            return vec![self.b.load(Load::Widened(place.bytes as u8), first)];
        }
        if place.step(part) == Some(4) && place.bytes >= 4 {
            return (0..place.words() as i32).map(|word| self.b.load(Load::Vector, first.plus(4 * word))).collect();
        }
        if let Some(words) = self.load_by_halves(place, origin, constants).filter(|_| low != high) {
            return words;
        }
        let reach = (high - low) as u32 + 4 * place.words() as u32;
        if low == high || reach > 2 * VECTOR_BYTES || constants.iter().any(|at| (at - low) % 4 != 0) {
            return self.load_apart(place, constants.map(|at| origin.plus(at as i32)));
        }
        let vectors = [0, VECTOR_BYTES as i32].map(|at| self.b.load(Load::Vector, first.plus(at)));
        let word = |word: u32| {
            let picked = self.pick(&vectors, constants.map(|at| (at - low) as u32 / 4 + word));
            self.trimmed(picked, place.bytes)
        };
        (0..place.words() as u32).map(word).collect()
    }

    /// Two loads, if each half of the lanes reads within half a vector's bytes.
    fn load_by_halves(&mut self, place: &Place, origin: Address, constants: LaneOffsets) -> Option<Vec<Reg>> {
        const NO_BYTE: u8 = 0x80;
        let firsts =
            [&constants[..LANES / 2], &constants[LANES / 2..]].map(|half| half.iter().copied().min().unwrap_or(0));
        let within: [i64; LANES] = std::array::from_fn(|lane| constants[lane] - firsts[lane / (LANES / 2)]);
        within.iter().all(|at| at + i64::from(place.bytes) <= (VECTOR_BYTES / 2).into()).then_some(())?;
        let halves = self.load_halves(firsts.map(|first| origin.plus(first as i32)));
        let word = |first: u32| {
            let source = |at: i64, byte: u32| if byte < place.bytes { at as u8 + byte as u8 } else { NO_BYTE };
            let sources =
                self.b.lanes(within.map(|at| u32::from_le_bytes([0, 1, 2, 3].map(|byte| source(at, first + byte)))));
            self.b.vector(VectorOp::PickBytes, halves, sources)
        };
        Some((0..place.bytes).step_by(4).map(word).collect())
    }

    fn load_halves(&mut self, [low, high]: [Address; 2]) -> Reg {
        let low = self.b.load(Load::LowHalf, low);
        self.b.read(Op::Load(Load::HighHalf, high.shift), &[high.base, high.index, low], high.displacement)
    }

    /// One load for each lane.
    fn load_apart(&mut self, place: &Place, addresses: [Address; LANES]) -> Vec<Reg> {
        let key = |address: &Address| (address.index, address.displacement);
        if place.words() > 1 && addresses.iter().any(|address| key(address) != key(&addresses[0])) {
            let rows = std::array::from_fn(|lane| self.load_halves([addresses[lane], addresses[lane + LANES / 2]]));
            return self.transpose(rows)[..place.words()].to_vec();
        }
        let word = |word: i32| {
            let mut result = NONE;
            for (lane, address) in addresses.iter().enumerate() {
                let sharing =
                    addresses.iter().rev().fold(0, |bits, other| bits << 1 | i32::from(key(other) == key(address)));
                if sharing.trailing_zeros() as usize == lane {
                    let loaded = self.b.load(Load::Splat, address.plus(4 * word));
                    result = if lane == 0 { loaded } else { self.with_imm(VectorOp::Mix, &[result, loaded], sharing) };
                }
            }
            self.trimmed(result, place.bytes)
        };
        (0..place.words() as i32).map(word).collect()
    }

    /// Transposes the four-by-four block in each half.
    pub(super) fn transpose(&mut self, [a, b, c, d]: [Reg; 4]) -> [Reg; 4] {
        let [low, high] =
            [VectorOp::ZipLow, VectorOp::ZipHigh].map(|zip| [self.b.vector(zip, a, b), self.b.vector(zip, c, d)]);
        let (first_pairs, second_pairs) = (0b01_00_01_00, 0b11_10_11_10);
        [(low, first_pairs), (low, second_pairs), (high, first_pairs), (high, second_pairs)]
            .map(|(zipped, pairs)| self.with_imm(VectorOp::Shuffle, &zipped, pairs))
    }

    /// Right for any offsets: each element of each lane is checked alone.
    fn gather(&mut self, place: &Place) -> Vec<Reg> {
        let (offsets, parts) = (self.offsets(place), self.mask.len());
        let mut words = vec![self.b.filled(0); place.words() * parts];
        for at in (0..place.bytes).step_by(place.element.min(4) as usize) {
            let fit = self.lanes_that_fit(place, &offsets, at - at % place.element, place.element);
            for (part, word) in words[at as usize / 4 * parts..][..parts].iter_mut().enumerate() {
                let lanes = self.b.vector(VectorOp::And, fit[part], self.mask[part]);
                let origin = place.origin.plus(at as i32);
                let loaded = self.b.read(Op::Gather, &[origin.base, offsets[part], lanes], origin.displacement);
                let piece = self.trimmed(loaded, place.element);
                let placed = self.integer_by(Prim::Shl, piece, at % 4 * 8);
                *word = self.b.vector(VectorOp::Or, *word, placed);
            }
        }
        words
    }
}
