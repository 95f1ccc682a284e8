//! From a triangle's record to a value at a point.
//!
//! The record has planes for 1/w, and for the second and third vertex's weights over w. Those are linear on the screen.
//! Dividing the two weights by the first plane gives the weights with perspective, and multiplying each by its own
//! vertex's w gives those without. A value is then `first + (second - first) * weight + (third - first) * other`.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use spirkit_ir::Value;

use super::code::{Code, Words};
use super::interface::{Interpolation, Slot};
use crate::exchange::{self, sample_positions, triangle, vertex};

/// In pixels from the record's origin.
pub type Point = [Value; 2];

pub struct Interpolator<'c, 'a> {
    code: &'c Code<'a>,
    origin: [Value; 2],
    depth: [Value; 3],
    inverse_w: [Value; 3],
    weights: [[Value; 3]; 2],
    /// Of the second and the third vertex.
    ws: [Value; 2],
    /// Each value at the first vertex, and how the other two differ from it.
    varyings: FxHashMap<Slot, [Value; 3]>,
    known_weights: RefCell<FxHashMap<(Point, Interpolation), [Value; 2]>>,
}

impl<'c, 'a> Interpolator<'c, 'a> {
    /// Loads all that it may need, so that no block of the triangle has to.
    pub fn new(code: &'c Code<'a>, record: Words<'c, 'a>, varyings: &[Slot]) -> Self {
        let shaded = code.buffer(exchange::VERTICES, "the shaded vertices", false);
        let vertices = [0, 1, 2].map(|at| record.int(triangle::VERTICES + at)).map(|start| shaded.skip(start));
        let words = vertex::WORDS..vertex::WORDS + varyings.len() as u32;
        let [first, second, third] = vertices.map(|it| words.clone().map(|word| it.float(word)).collect::<Vec<_>>());
        let differences = |at: usize| [first[at], code.fsub(second[at], first[at]), code.fsub(third[at], first[at])];
        Self {
            code,
            origin: record.floats(triangle::ORIGIN),
            depth: record.floats(triangle::DEPTH_PLANE),
            inverse_w: record.floats(triangle::INVERSE_W_PLANE),
            weights: [0, 3].map(|plane| record.floats(triangle::WEIGHT_PLANES + plane)),
            ws: [1, 2].map(|at| vertices[at].float(vertex::POSITION + 3)),
            varyings: varyings.iter().enumerate().map(|(at, &slot)| (slot, differences(at))).collect(),
            known_weights: RefCell::default(),
        }
    }

    /// The corner of a pixel, which is given as integers.
    pub fn corner_of(&self, pixel: [Value; 2]) -> Point {
        [0, 1].map(|axis| self.code.fsub(self.code.to_float(pixel[axis]), self.origin[axis]))
    }

    fn plane(&self, [at_origin, across, down]: [Value; 3], [x, y]: Point) -> Value {
        self.code.fma(across, x, self.code.fma(down, y, at_origin))
    }

    pub fn depth(&self, at: Point) -> Value {
        self.plane(self.depth, at)
    }

    pub fn inverse_w(&self, at: Point) -> Value {
        self.plane(self.inverse_w, at)
    }

    pub fn weights(&self, at: Point, interpolation: Interpolation) -> [Value; 2] {
        let code = self.code;
        *self.known_weights.borrow_mut().entry((at, interpolation)).or_insert_with(|| {
            let scales = match interpolation {
                Interpolation::Linear => self.ws,
                _ => [code.fdiv(code.float(1.0), self.inverse_w(at)); 2],
            };
            [0, 1].map(|which| code.fmul(self.plane(self.weights[which], at), scales[which]))
        })
    }

    pub fn value(&self, slot: Slot, at: Point, interpolation: Interpolation) -> Value {
        let [first, to_second, to_third] = self.varyings[&slot];
        if interpolation == Interpolation::Flat {
            return first;
        }
        let [second, third] = self.weights(at, interpolation);
        self.code.fma(to_third, third, self.code.fma(to_second, second, first))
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
