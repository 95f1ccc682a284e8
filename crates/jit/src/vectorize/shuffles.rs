//! Rearrangements of lanes that are known at compile time, in steps that the machine does cheaply.

use smallvec::SmallVec;

use super::Vectorizer;
use crate::lanes::{ANY, BLOCK, MAX_LANES, NONE, Reg};

/// For each lane of a vector, the lane of several vectors that it is taken from. Those are numbered straight through.
pub type Sources = SmallVec<[u32; MAX_LANES]>;

impl Vectorizer<'_> {
    /// The same shuffle in each block, whose sources count through that block of `a` and then that of `b`.
    pub(super) fn in_blocks(&mut self, a: Reg, b: Reg, sources: [usize; BLOCK]) -> Reg {
        let width = self.width();
        self.b.shuffle(a, b, |lane| {
            let source = sources[lane % BLOCK];
            (source / BLOCK * width + lane / BLOCK * BLOCK + source % BLOCK) as u32
        })
    }

    /// In each block, lanes of `a` and `b` alternately: the first two of each, and the last two.
    pub(super) fn zip(&mut self, a: Reg, b: Reg) -> [Reg; 2] {
        [[0, 4, 1, 5], [2, 6, 3, 7]].map(|sources| self.in_blocks(a, b, sources))
    }

    /// The first or the second of the vectors that were zipped.
    pub(super) fn unzip(&mut self, [first, second]: [Reg; 2], which: usize) -> Reg {
        self.in_blocks(first, second, [0, 2, 4, 6].map(|even| even + which))
    }

    /// Transposes the four-by-four matrix in each block.
    pub(super) fn transpose(&mut self, [a, b, c, d]: [Reg; BLOCK]) -> [Reg; BLOCK] {
        let (upper, lower) = (self.zip(a, b), self.zip(c, d));
        std::array::from_fn(|row| {
            let sources = if row % 2 == 0 { [0, 1, 4, 5] } else { [2, 3, 6, 7] };
            self.in_blocks(upper[row / 2], lower[row / 2], sources)
        })
    }

    /// Lanes of `a` and `b` alternately, through both vectors.
    pub(super) fn interleave(&mut self, a: Reg, b: Reg) -> [Reg; 2] {
        let ([low, high], width) = (self.zip(a, b), self.width());
        let source = |at: usize| (at / BLOCK % 2 * width + at / (2 * BLOCK) * BLOCK + at % BLOCK) as u32;
        [0, width].map(|first| self.b.shuffle(low, high, |lane| source(first + lane)))
    }

    pub(super) fn pick(&mut self, vectors: &[Reg], sources: &[u32]) -> Reg {
        let width = self.width() as u32;
        let mut needed = (0..vectors.len() as u32).filter(|&nth| sources.iter().any(|source| source / width == nth));
        let first = needed.next().unwrap_or(0);
        // The lanes that are picked so far, and where in `result` each is.
        let own = |source: u32, nth: u32| if source / width == nth { source % width } else { ANY };
        let (mut result, mut placed) = (vectors[first as usize], Sources::new());
        placed.extend(sources.iter().map(|&source| own(source, first)));
        for nth in needed {
            let source =
                |lane: usize| if own(sources[lane], nth) == ANY { placed[lane] } else { width + sources[lane] % width };
            result = self.b.shuffle(result, vectors[nth as usize], source);
            placed = (0..width).map(|lane| if sources[lane as usize] / width <= nth { lane } else { ANY }).collect();
        }
        self.b.shuffle(result, NONE, |lane| placed[lane])
    }

    /// Several picks from the same vectors. From four, two picks take four shuffles and not six, if all that they want
    /// of each pair of vectors is first put in one.
    pub(super) fn pick_all(&mut self, vectors: &[Reg], picks: &[Sources]) -> Vec<Reg> {
        let (width, mut results) = (self.width(), Vec::new());
        for picks in picks.chunks(2) {
            let mut wanted: Vec<u32> = picks.iter().flatten().copied().filter(|&source| source != ANY).collect();
            wanted.sort_unstable();
            wanted.dedup();
            let (first_pair, second_pair) =
                wanted.split_at(wanted.partition_point(|&source| source < 2 * width as u32));
            if vectors.len() != 4 || picks.len() < 2 || first_pair.len().max(second_pair.len()) > width {
                results.extend(picks.iter().map(|sources| self.pick(vectors, sources)));
                continue;
            }
            let packed = [first_pair, second_pair].map(|wanted| {
                let padded: Sources = wanted.iter().copied().chain([ANY; MAX_LANES]).take(width).collect();
                self.pick(vectors, &padded)
            });
            let renumber = |source: &u32| match first_pair.binary_search(source) {
                _ if *source == ANY => ANY,
                Ok(at) => at as u32,
                Err(_) => (width + second_pair.partition_point(|other| other < source)) as u32,
            };
            results.extend(
                picks.iter().map(|sources| self.pick(&packed, &sources.iter().map(renumber).collect::<Sources>())),
            );
        }
        results
    }
}
