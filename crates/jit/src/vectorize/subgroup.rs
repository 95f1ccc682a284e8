//! Ballots and shuffles. A subgroup is half a part, one part, or several.

use super::arithmetic::{HIGH_HALVES, LOW_HALVES};
use super::{Form, Parts, Vectorizer};
use crate::analysis::{Shape, Shapes, VECTOR_LANES};
use crate::kernel::Value;
use crate::lanes::{Lanes, NONE, Reg, VectorOp};

const LANES: usize = VECTOR_LANES as usize;
/// The first lane of each lane's half.
const HALF_STARTS: Lanes = [0, 0, 0, 0, 4, 4, 4, 4];

impl Vectorizer<'_> {
    /// The parts that hold the subgroups of a part.
    fn neighbours(&self, part: usize) -> std::ops::Range<usize> {
        let count = self.gang.subgroup.div_ceil(VECTOR_LANES) as usize;
        part / count * count..(part / count + 1) * count
    }

    pub(super) fn ballot(&mut self, condition: Value, word: u8, shape: Shape) -> Form {
        let condition = self.vector(condition);
        let votes = self.combine(VectorOp::And, &condition, &self.mask.clone());
        let words = self.each_part(|this, part| {
            let voters = votes[this.neighbours(part)].chunks(32 / LANES).nth(word.into());
            this.bits(voters.unwrap_or_default())
        });
        match shape {
            Shape::Affine { .. } => Form::Affine(words[0], Shapes::FLAT),
            Shape::Rows { .. } => Form::Rows(words, 0),
            _ => Form::Vector(self.each_part(|this, part| {
                let (both, starts) = (this.b.splat(words[part]), this.b.lanes(HALF_STARTS));
                let own = this.b.vector(VectorOp::UShr, both, starts);
                this.b.vector_by(VectorOp::And, own, 0b1111)
            })),
        }
    }

    pub(super) fn shuffle(&mut self, value: Value, source: Value) -> Parts {
        let (value, sources) = (self.vector(value), self.vector(source));
        self.each_part(|this, part| {
            let starts = this.b.lanes(if this.gang.subgroup < VECTOR_LANES { HALF_STARTS } else { [0; _] });
            let source = this.b.vector(VectorOp::Add, sources[part], starts);
            this.neighbours(part).zip(0..).fold(NONE, |found, (from, nth)| {
                let taken = this.b.vector(VectorOp::Permute, source, value[from]);
                let reaches = this.b.vector_by(VectorOp::SGt, source, (nth * VECTOR_LANES).wrapping_sub(1));
                this.b.blend(reaches, taken, found)
            })
        })
    }

    pub(super) fn permute(&mut self, value: Value, sources: &[u8]) -> Form {
        let value = self.vector(value);
        if sources.len() >= LANES && sources.iter().all(|&source| source == sources[0]) {
            let from = |part| value[self.neighbours(part).start + usize::from(sources[0]) / LANES];
            return Form::Broadcast((0..value.len()).map(from).collect(), u32::from(sources[0]) % VECTOR_LANES);
        }
        Form::Vector(self.each_part(|this, part| {
            let source = |lane: usize| {
                (part * LANES + lane) / sources.len() * sources.len()
                    + usize::from(sources[(part * LANES + lane) % sources.len()])
            };
            this.pick(&value, std::array::from_fn(|lane| source(lane) as u32))
        }))
    }

    /// The vector of the given lanes of several vectors, which are numbered straight through.
    pub(super) fn pick(&mut self, vectors: &[Reg], lanes: Lanes) -> Reg {
        let mut result = NONE;
        for (&vector, nth) in vectors.iter().zip(0..) {
            let wanted = lanes.iter().rev().fold(0, |bits, &lane| bits << 1 | i32::from(lane / VECTOR_LANES == nth));
            if wanted != 0 {
                let moved = self.rearrange(vector, lanes.map(|lane| lane % VECTOR_LANES));
                result = if result == NONE { moved } else { self.with_imm(VectorOp::Mix, &[result, moved], wanted) };
            }
        }
        result
    }

    /// Moving whole halves and moving within halves are each cheaper than a full permutation.
    fn rearrange(&mut self, mut vector: Reg, lanes: Lanes) -> Reg {
        let (low, high) = lanes.split_at(LANES / 2);
        let is_regular =
            low.iter().zip(high).all(|(l, h)| l % 4 == h % 4 && l / 4 == low[0] / 4 && h / 4 == high[0] / 4);
        if !is_regular {
            let lanes = self.b.lanes(lanes);
            return self.b.vector(VectorOp::Permute, lanes, vector);
        }
        let within = low.iter().rev().fold(0, |imm, &lane| imm << 2 | (lane % 4) as i32);
        if within != 0b11_10_01_00 {
            vector = self.with_imm(VectorOp::Shuffle, &[vector, vector], within);
        }
        let halves = match (low[0] / 4, high[0] / 4) {
            (0, 1) => return vector,
            (0, _) => LOW_HALVES,
            (_, 1) => HIGH_HALVES,
            _ => 0x01,
        };
        self.with_imm(VectorOp::PickHalves, &[vector, vector], halves)
    }
}
