//! Which samples a triangle covers, found for the sixteen pixels of a block at once.

use fearless_simd::i32x16;
use fearless_simd::prelude::*;

use super::blocks::{Appender, Block};
use super::chunk::{Chunk, EDGES};
use crate::exchange::{BLOCK_SIDE, BLOCKS_ACROSS, LANES, TILE_SIDE, pixel_of_lane, sample_positions};

/// For each axis: where each lane's pixel lies in its block.
pub const LANE_PIXELS: [[i32; LANES as usize]; 2] = {
    let (mut pixels, mut lane) = ([[0; _]; 2], 0);
    while lane < LANES {
        let [x, y] = pixel_of_lane(lane);
        (pixels[0][lane as usize], pixels[1][lane as usize]) = (x as i32, y as i32);
        lane += 1;
    }
    pixels
};

/// For each axis, and each set of a block's four columns or rows: the lanes that lie in them.
const LANES_IN: [[u16; 16]; 2] = {
    let (mut masks, mut at) = ([[0; 16]; 2], 0);
    while at < 2 * 16 * 16 {
        let (axis, set, lane) = (at / 256, at / 16 % 16, at % 16);
        masks[axis][set] |= ((set >> LANE_PIXELS[axis][lane] & 1) << lane) as u16;
        at += 1;
    }
    masks
};

/// Those of a pixel.
#[derive(Clone, Copy)]
pub struct Samples {
    positions: &'static [[u8; 2]],
    /// A bit for each that may be covered.
    wanted: u32,
}

impl Samples {
    pub fn new(count: u32, wanted: u32) -> Self {
        Self { positions: sample_positions(count), wanted }
    }

    pub fn are_all_unwanted(self) -> bool {
        self.wanted.trailing_zeros() as usize >= self.positions.len()
    }

    /// In sixteenths of a pixel. Where there is room for only one, the compiler sees which.
    #[inline(always)]
    pub fn positions<const N: usize>(self) -> &'static [[u8; 2]] {
        if N == 1 { &[[8, 8]] } else { &self.positions[..self.positions.len().min(N)] }
    }
}

/// A vector for each edge.
#[derive(Clone, Copy)]
struct Edges<S: Simd>([i32x16<S>; EDGES]);

impl<S: Simd> Edges<S> {
    #[inline(always)]
    fn splat(simd: S, value: impl Fn(usize) -> i32) -> Self {
        let [a, b, c, d] = [value(0), value(1), value(2), value(3)];
        Self([i32x16::splat(simd, a), i32x16::splat(simd, b), i32x16::splat(simd, c), i32x16::splat(simd, d)])
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let ([a, b, c, d], [e, f, g, h]) = (self.0, other.0);
        Self([a + e, b + f, c + g, d + h])
    }

    #[inline(always)]
    fn times(self, factor: i32x16<S>) -> Self {
        let [a, b, c, d] = self.0;
        Self([a * factor, b * factor, c * factor, d * factor])
    }

    /// The lanes at which none is negative.
    #[inline(always)]
    fn inside(self) -> u16 {
        let [a, b, c, d] = self.0;
        (a | b | c | d).simd_ge(0).to_bitmask() as u16
    }
}

/// One triangle's way through its blocks, which are counted from its first.
struct Walk<'a, S: Simd, const N: usize> {
    simd: S,
    chunk: &'a Chunk<N>,
    lane: usize,
    samples: Samples,
    /// Of the first block.
    place: u32,
    /// A bit for each column of pixels that may be covered, and for each row.
    allowed: [u64; 2],
}

impl<S: Simd, const N: usize> Walk<'_, S, N> {
    /// `values` are the edges' at the block's first samples.
    #[inline(always)]
    fn visit(&self, [column, row]: [i32; 2], values: Edges<S>, blocks: &mut Appender<'_, N>) {
        let lanes_in =
            |axis: usize, block: i32| LANES_IN[axis][(self.allowed[axis] >> (block * BLOCK_SIDE)) as usize % 16];
        let (allowed, starts, mut masks) = (lanes_in(0, column) & lanes_in(1, row), &self.chunk.starts, [0; N]);
        masks[0] = allowed & values.inside();
        for sample in 1..self.samples.positions::<N>().len() {
            let further = Edges::splat(self.simd, |edge| starts[sample][edge][self.lane] - starts[0][edge][self.lane]);
            masks[sample] = allowed & values.plus(further).inside();
        }
        if N > 1 && self.samples.wanted != u32::MAX {
            (0..N).filter(|sample| self.samples.wanted >> sample & 1 == 0).for_each(|sample| masks[sample] = 0);
        }
        blocks.push(Block { place: self.place + (row as u32 * BLOCKS_ACROSS + column as u32), masks });
    }
}

/// Adds each block in which the triangle in one lane of a chunk covers a sample. `tag` goes into their places.
#[inline(always)]
pub fn cover<S: Simd, const N: usize>(
    simd: S,
    chunk: &Chunk<N>,
    lane: usize,
    samples: Samples,
    tag: u32,
    blocks: &mut Appender<'_, N>,
) {
    let pixels = chunk.pixels(lane);
    if pixels.is_empty() {
        return;
    }
    let area = pixels.in_squares(BLOCK_SIDE);
    let (width, height) = (area.right - area.left, area.bottom - area.top);
    let run = |from: i32, to: i32| (u64::MAX >> (TILE_SIDE - (to - from))) << (from & (BLOCK_SIDE - 1));
    let allowed = [run(pixels.left, pixels.right), run(pixels.top, pixels.bottom)];
    let place = tag | (area.top as u32 % BLOCKS_ACROSS * BLOCKS_ACROSS + area.left as u32 % BLOCKS_ACROSS);
    let walk = Walk { simd, chunk, lane, samples, place, allowed };

    let a = Edges::splat(simd, |edge| chunk.steps[edge][0][lane]);
    let b = Edges::splat(simd, |edge| chunk.steps[edge][1][lane]);
    let (xs, ys) = (i32x16::load_array(simd, LANE_PIXELS[0]), i32x16::load_array(simd, LANE_PIXELS[1]));
    let mut in_row = a.times(xs).plus(b.times(ys)).plus(Edges::splat(simd, |edge| chunk.starts[0][edge][lane]));
    let (across, down) = (a.times(i32x16::splat(simd, BLOCK_SIDE)), b.times(i32x16::splat(simd, BLOCK_SIDE)));
    // A branch on which blocks a small triangle has would cost more than trying all four.
    if N == 1 && width <= 2 && height <= 2 {
        walk.visit([0, 0], in_row, blocks);
        walk.visit([1, 0], in_row.plus(across), blocks);
        walk.visit([0, 1], in_row.plus(down), blocks);
        return walk.visit([1, 1], in_row.plus(down).plus(across), blocks);
    }

    // The most that each edge has in each block of a row, with a lane for each block.
    let in_first_block = Edges::splat(simd, |edge| {
        let starts = chunk.starts[..samples.positions::<N>().len()].iter().map(|starts| starts[edge][lane]);
        let [a, b] = &chunk.steps[edge];
        starts.fold(i32::MIN, i32::max) + (BLOCK_SIDE - 1) * (a[lane].max(0) + b[lane].max(0))
    });
    let mut most = in_first_block.plus(across.times(i32x16::from_fn(simd, |block| block as i32)));
    for row in 0..height {
        let touched = most.inside() & (u16::MAX >> (16 - width));
        let (first, end) = (touched.trailing_zeros() as i32, 16 - touched.leading_zeros() as i32);
        let mut values = in_row.plus(across.times(i32x16::splat(simd, first)));
        for column in first..end {
            walk.visit([column, row], values, blocks);
            values = values.plus(across);
        }
        (in_row, most) = (in_row.plus(down), most.plus(down));
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroU32;

    use fearless_simd::dispatch;

    use super::super::blocks::Blocks;
    use super::*;
    use crate::geometry::{Binned, Corner, Triangle};
    use crate::rect::Rect;

    /// Triangles around a point share their edges, so each sample inside their outline is covered exactly once.
    #[test]
    fn a_fan_covers_each_sample_once() {
        let mut state = 7u64;
        let mut below = |bound: i32| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as i32 % bound
        };
        let corner = |at| Corner { at, depth: 0.0, inverse_w: 1.0, weights: [0.0; 2] };
        let (tile, samples) = (Rect::new([0; 2], [64; 2]), Samples::new(4, u32::MAX));
        for round in 0..60 {
            // A coarse grid puts many samples right on the edges, and a far outline tries the largest steps.
            let (grid, reach) = if round % 2 == 0 { (32, 16_384) } else { (1, 2_000_000) };
            let hub = corner([(); 2].map(|()| below(16_384 / grid) * grid));
            let outline = [[-1, -1], [1, -1], [1, 1], [-1, 1]]
                .map(|signs| corner(signs.map(|sign| 8192 + sign * (8192 + below(reach / grid) * grid))));
            let mut blocks = Blocks::<4>::default();
            for side in 0..4 {
                let (mut batch, mut chunk) = (Binned::default(), Chunk::new());
                (batch.rows, batch.corners) = (vec![[0.0; 4]], vec![hub, hub, outline[side], outline[(side + 1) % 4]]);
                if Corner::doubled_area([1, 2, 3].map(|at| &batch.corners[at])) == 0 {
                    continue;
                }
                let mut triangle = Triangle::default().within(tile);
                triangle.own_corners = NonZeroU32::new(1);
                batch.triangles.push(triangle);
                chunk.fetch(0, &batch, 1, &[0]);
                chunk.set_up(tile, samples);
                dispatch!(crate::simd::level(), simd => cover(simd, &chunk, 0, samples, 0, &mut blocks.appender()));
            }
            let mut counts = [[[0; 4]; 64]; 64];
            for block in blocks.all() {
                let [x, y] = block.corner().map(|at| at as usize);
                for (lane, sample) in (0..LANES).flat_map(|lane| (0..4).map(move |sample| (lane, sample))) {
                    let [dx, dy] = pixel_of_lane(lane).map(|at| at as usize);
                    counts[y + dy][x + dx][sample] += block.masks[sample] >> lane & 1;
                }
            }
            assert!(counts.as_flattened().iter().all(|samples| *samples == [1; 4]), "round {round}");
        }
    }
}
