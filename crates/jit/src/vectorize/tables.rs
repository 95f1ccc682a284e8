//! Loads from small tables, such as a palette or the starts of an image's levels.
//!
//! If all that a varying index can reach fits in a few vectors, those are loaded whole, and each lane picks its word
//! by a permutation. That takes a fraction of a gather's time.

use spirkit_ir::scalar::Prim;

use super::Vectorizer;
use super::addressing::{Addressing, Term};
use super::checks::{Checks, Extent};
use crate::lanes::{Address, BLOCK, IntegerComparison, Load, NONE, Op, Reg};

impl Vectorizer<'_> {
    /// `None` unless it is a load of one word from a small table.
    pub(super) fn look_up(&mut self, at: &Addressing) -> Option<Vec<Reg>> {
        let is_aligned = at.offset % 4 == 0 && at.terms.iter().all(|term| term.stride % 4 == 0);
        let likely_step = |term: &Term| self.shapes.likely_step(self.shapes.of_value(term.index));
        let is_presumed = at.varying.iter().all(|term| likely_step(term).is_some_and(|step| step != 0));
        if at.is_private || at.element != 4 || at.bytes != 4 || !is_aligned || is_presumed {
            return None;
        }
        // A gather costs more the more lanes it has, so wider vectors are worth more permutations.
        let most_bytes = u64::from(self.gang.machine.vector_bytes()) * (self.width() / BLOCK) as u64;
        let reach: u64 = at
            .varying
            .iter()
            .map(|term| u64::from(self.kernel.bound(term.index)) * u64::from(term.stride))
            .fold(0, u64::saturating_add);
        let is_only_varying = (0..self.mask.len()).all(|part| at.step(part) == Some(0));
        if reach < most_bytes && is_only_varying && at.conditions.is_empty() {
            return Some(self.look_up_by_index(at, reach as u32 + 4));
        }
        let size = self.b.known(at.size).filter(|&size| (1..=most_bytes as i64).contains(&size))?;
        let offsets = self.offsets(at);
        let (fit, zeros) = (self.lanes_that_fit(at, &offsets, 0, 4), self.b.filled(0));
        Some(self.by_part(at, |this, part| {
            let index = this.integer_by(Prim::UShr, offsets[part], 2);
            let word = this.pick_from_memory(at.origin, size as u32, index);
            vec![this.b.blend(fit[part], word, zeros)]
        }))
    }

    /// The varying indices keep within `bytes` bytes of where the others lead.
    fn look_up_by_index(&mut self, at: &Addressing, bytes: u32) -> Vec<Reg> {
        let mut checks = Checks::default();
        for part in self.live_parts().into_iter().filter(|_| !at.is_proved) {
            let low = at.constants_of(part)[0];
            checks.add_extent(Extent { size: at.size, start: at.starts[part], low, high: low + i64::from(bytes) });
        }
        let whole = |this: &mut Self| {
            let indices: Vec<_> = at.varying.iter().map(|term| (this.vector(term.index), term.stride / 4)).collect();
            this.by_part(at, |this, part| {
                let mut index = this.b.filled(0);
                for (indices, words) in &indices {
                    let term = this.integer_by(Prim::Mul, indices[part], *words);
                    index = this.integer(Prim::Add, index, term);
                }
                let table = this.offset_by(at.origin, at.starts[part]).plus(at.constants_of(part)[0] as i32);
                vec![this.pick_from_memory(table, bytes, index)]
            })
        };
        let tests = self.tests_for(&checks);
        self.guarded(&tests, whole, |this| this.gather(at))
    }

    /// In each lane, the word of the table that `index` names. The last vector may reach into the slack.
    fn pick_from_memory(&mut self, table: Address, bytes: u32, index: Reg) -> Reg {
        let starts = (0..bytes).step_by(self.gang.machine.vector_bytes() as usize);
        starts.fold(NONE, |found, start| {
            let words = self.b.load(Load::Vector, table.plus(start as i32));
            let picked = self.b.pure(Op::Permute, &[words, index]);
            let last_before = self.b.filled((start / 4).wrapping_sub(1));
            let reaches = self.b.compare(IntegerComparison::SLt, last_before, index);
            self.b.blend(reaches, picked, found)
        })
    }
}
