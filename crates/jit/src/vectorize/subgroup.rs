//! Ballots and shuffles. A subgroup is a fraction of a part, one part, or several.

use spirkit_ir::scalar::Prim;

use super::shuffles::Sources;
use super::{LaneValue, Parts, Vectorizer};
use crate::analysis::{Shape, Shapes};
use crate::kernel::Value;
use crate::lanes::{IntegerComparison, IntegerOp, LogicOp, NONE, Op, Reg};

impl Vectorizer<'_> {
    /// The parts that hold the subgroups of a part.
    fn neighbours(&self, part: usize) -> std::ops::Range<usize> {
        let count = (self.gang.subgroup as usize).div_ceil(self.width());
        part / count * count..(part / count + 1) * count
    }

    /// For each lane, the first lane of its subgroup within the part.
    fn subgroup_starts(&mut self) -> Reg {
        let size = self.gang.subgroup;
        self.b.lanes(|lane| lane as u32 / size * size)
    }

    pub(super) fn ballot(&mut self, condition: Value, word: u8, shape: Shape) -> LaneValue {
        let condition = self.as_mask(condition);
        let votes = self.combine(LogicOp::And, &condition, &self.mask.clone());
        let words = self.each_part(|this, part| {
            let voters = votes[this.neighbours(part)].chunks(32 / this.width()).nth(word.into());
            this.bits(voters.unwrap_or_default())
        });
        match shape {
            Shape::Affine { .. } => LaneValue::Affine(words[0], Shapes::FLAT),
            Shape::Rows { .. } => LaneValue::Rows(words, 0),
            Shape::Splat | Shape::Varying { .. } => LaneValue::Vector(self.each_part(|this, part| {
                let (all, starts) = (this.b.splat(words[part]), this.subgroup_starts());
                let own = this.b.integer(IntegerOp::UShr, all, starts);
                this.integer_by(Prim::And, own, (1 << this.gang.subgroup) - 1)
            })),
        }
    }

    pub(super) fn shuffle(&mut self, value: Value, source: Value) -> Parts {
        let (value, sources, starts) = (self.vector(value), self.vector(source), self.subgroup_starts());
        self.each_part(|this, part| {
            let source = this.b.integer(IntegerOp::Add, sources[part], starts);
            if let Some(known) = this.b.known_lanes(source) {
                return this.pick(&value[this.neighbours(part)], &known[..this.width()]);
            }
            this.neighbours(part).zip(0u32..).fold(NONE, |found, (from, nth)| {
                let taken = this.b.pure(Op::Permute, &[value[from], source]);
                let last_before = this.b.filled((nth * this.width() as u32).wrapping_sub(1));
                let reaches = this.b.compare(IntegerComparison::SLt, last_before, source);
                this.b.blend(reaches, taken, found)
            })
        })
    }

    fn repeats_by_subgroup(&self, value: Value) -> bool {
        let (width, size) = (self.width(), self.gang.subgroup as usize);
        let repeats = |offsets: &[u32]| offsets.chunks(width).all(|part| part[size..] == part[..width - size]);
        self.mask.iter().all(|&mask| self.b.known_fill(mask) == Some(!0)) && self.is_made_of(value, &repeats, 0)
    }

    pub(super) fn permute(&mut self, value: Value, sources: &[u8]) -> LaneValue {
        let (width, size) = (self.width(), sources.len());
        // Where a part's subgroups all hold the same, as those that share a factor of a product do, one speaks for them.
        let is_broadcast =
            sources.iter().all(|&source| source == sources[0]) && (size >= width || self.repeats_by_subgroup(value));
        let value = self.vector(value);
        if is_broadcast {
            let from = |part| value[self.neighbours(part).start + usize::from(sources[0]) / width];
            return LaneValue::Broadcast((0..value.len()).map(from).collect(), sources[0] % width as u8);
        }
        LaneValue::Vector(self.each_part(|this, part| {
            let source = |lane: usize| (lane / size * size) as u32 + u32::from(sources[lane % size]);
            this.pick(&value, &(part * width..(part + 1) * width).map(source).collect::<Sources>())
        }))
    }
}
