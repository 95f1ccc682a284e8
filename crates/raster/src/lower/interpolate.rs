//! From a triangle's record to a value at a point.
//!
//! The record has planes for 1/w, and for the second and third vertex's weights over w. Those are linear on the screen.
//! Dividing the two weights by the first plane gives the weights with perspective, and multiplying each by its own
//! vertex's w gives those without. A value is then `first + (second - first) * weight + (third - first) * other`.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use spirkit_ir::{SubgroupOp, Value};

use super::code::{Code, Words};
use super::interface::{Interpolation, Slot};
use crate::exchange::{Plane, ROW_WORDS, sample_positions, triangle};

/// In pixels from the record's origin.
pub type Point = [Value; 2];

/// The record of each lane's triangle.
pub enum Record<'c, 'a> {
    /// Each lane loads the words that it needs.
    Alone(Words<'c, 'a>),
    /// Each of a quad's lanes loads one word of a row, and they tell each other. That moves whole rows, but all four
    /// must be running. The pointer is to the lane's own word, and the rows that are loaded so far are kept.
    ByQuads(Words<'c, 'a>, RefCell<FxHashMap<u32, Value>>),
}

pub struct Interpolator<'c, 'a> {
    code: &'c Code<'a>,
    record: Record<'c, 'a>,
    varyings: &'c [Slot],
    known_weights: RefCell<FxHashMap<(Point, Interpolation), [Value; 2]>>,
}

impl<'c, 'a> Interpolator<'c, 'a> {
    /// What it computes is reused, so each use must lie within the constructs around all earlier ones.
    pub fn new(code: &'c Code<'a>, record: Record<'c, 'a>, varyings: &'c [Slot]) -> Self {
        Self { code, record, varyings, known_weights: RefCell::default() }
    }

    /// Of the record.
    pub fn word(&self, word: u32) -> Value {
        match &self.record {
            Record::Alone(record) => record.int(word),
            Record::ByQuads(own, rows) => {
                let (first, member) = (word - word % ROW_WORDS, self.code.int(word % ROW_WORDS));
                let row = *rows.borrow_mut().entry(first).or_insert_with(|| own.int(first));
                self.code.subgroup(SubgroupOp::QuadBroadcast, &[row, member])
            }
        }
    }

    /// The corner of a pixel, which is given as integers.
    pub fn corner_of(&self, pixel: [Value; 2]) -> Point {
        [0, 1].map(|axis| self.code.fsub(self.code.to_float(pixel[axis]), self.word(triangle::ORIGIN + axis as u32)))
    }

    pub fn plane(&self, plane: Plane, [x, y]: Point) -> Value {
        let [at_origin, across, down] =
            [triangle::AT_ORIGIN, triangle::ACROSS, triangle::DOWN].map(|row| self.word(row + plane as u32));
        self.code.fma(across, x, self.code.fma(down, y, at_origin))
    }

    pub fn weights(&self, at: Point, interpolation: Interpolation) -> [Value; 2] {
        let code = self.code;
        *self.known_weights.borrow_mut().entry((at, interpolation)).or_insert_with(|| {
            let [second, third] = match interpolation {
                Interpolation::Linear => [0, 1].map(|which| self.word(triangle::WS + which)),
                _ => [code.fdiv(code.float(1.0), self.plane(Plane::InverseW, at)); 2],
            };
            [(Plane::SecondWeight, second), (Plane::ThirdWeight, third)]
                .map(|(plane, w)| code.fmul(self.plane(plane, at), w))
        })
    }

    /// The first vertex's value for `nth` 0, and for 1 and 2 how the others' differ from it.
    fn varying(&self, slot: Slot, nth: u32) -> Value {
        let number = self.varyings.binary_search(&slot).expect("each input is a varying") as u32;
        self.word(triangle::WORDS + (number / ROW_WORDS * 3 + nth) * ROW_WORDS + number % ROW_WORDS)
    }

    pub fn value(&self, slot: Slot, at: Point, interpolation: Interpolation) -> Value {
        let row = |nth| self.varying(slot, nth);
        if interpolation == Interpolation::Flat {
            return row(0);
        }
        let [second, third] = self.weights(at, interpolation);
        self.code.fma(row(2), third, self.code.fma(row(1), second, row(0)))
    }

    /// The steps along x and y of a value over w. Where the value is zero, its own slopes have the same signs.
    pub fn slopes(&self, slot: Slot) -> [Value; 2] {
        let [first, second, third] = [0, 1, 2].map(|nth| self.varying(slot, nth));
        [triangle::ACROSS, triangle::DOWN].map(|row| {
            let step = |plane: Plane| self.word(row + plane as u32);
            let sum = self.code.fma(second, step(Plane::SecondWeight), self.code.fmul(first, step(Plane::InverseW)));
            self.code.fma(third, step(Plane::ThirdWeight), sum)
        })
    }
}

pub fn moved(code: &Code<'_>, [x, y]: Point, by: Point) -> Point {
    [code.fadd(x, by[0]), code.fadd(y, by[1])]
}

pub fn centre(code: &Code<'_>) -> Point {
    [code.float(0.5); 2]
}

/// Where a sample lies in its pixel.
pub fn fixed_position(code: &Code<'_>, samples: u32, number: usize) -> Point {
    sample_positions(samples)[number].map(|sixteenths| code.float(f32::from(sixteenths) / 16.0))
}

/// The position of the first sample of which `is_it` holds, or else `otherwise`.
fn first_position(code: &Code<'_>, samples: u32, otherwise: Point, is_it: impl Fn(u32) -> Value) -> Point {
    (0..samples).rev().fold(otherwise, |later, number| {
        let (is_it, own) = (is_it(number), fixed_position(code, samples, number as usize));
        [0, 1].map(|axis| code.fselect(is_it, own[axis], later[axis]))
    })
}

/// As [`fixed_position`], for a number that the shader computes.
pub fn position(code: &Code<'_>, samples: u32, number: Value) -> Point {
    first_position(code, samples, centre(code), |known| code.equal(number, code.int(known)))
}

/// A point of the pixel that lies in the primitive, given a bit for each covered sample.
pub fn centroid(code: &Code<'_>, samples: u32, coverage: Value) -> Point {
    let is_partial = code.not(code.equal(coverage, code.int((1 << samples) - 1)));
    first_position(code, samples, centre(code), |number| {
        code.both(is_partial, code.is_set(code.and(coverage, code.int(1 << number))))
    })
}
