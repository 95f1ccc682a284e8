//! Which samples a triangle covers.
//!
//! Each edge has a function `a*x + b*y + c` of a point in subpixels, which is not negative on its inner side. From one
//! pixel's sample to the same one of the next it changes by `a` whole pixels' worth. So dividing `c` by the subpixels in
//! a pixel, and rounding down, keeps every sign and leaves a function of whole pixels that fits 32 bits in a tile. For
//! example `3x - 1000`, at samples 128 subpixels into their pixels, is `768p - 616`, which has the signs of `3p - 3`.

use wide::i32x4;

use crate::exchange::{BLOCK_SIDE, LANES, pixel_of_lane, sample_positions};
use crate::geometry::{Corner, SUBPIXELS};
use crate::rect::Rect;

const ALL_LANES: u32 = (1 << LANES) - 1;
/// More than an edge function can change by within a tile, so that clamping to it changes no sign.
const FAR: i64 = (1 << 30) - 1;

/// For each axis: the lanes in the first 0 to 4 columns, or rows.
const LANES_BEFORE: [[u32; 5]; 2] = {
    let (mut masks, mut at) = ([[0; 5]; 2], 0);
    while at < 2 * 5 * LANES {
        let (axis, count, lane) = ((at / LANES / 5) as usize, at / LANES % 5, at % LANES);
        if pixel_of_lane(lane)[axis] < count {
            masks[axis][count as usize] |= 1 << lane;
        }
        at += 1;
    }
    masks
};

/// The lanes of a block that starts at `block` along an axis, which lie in `from..to`.
#[inline]
fn lanes_between(axis: usize, block: i32, from: i32, to: i32) -> u32 {
    let before = |end: i32| LANES_BEFORE[axis][(end - block).clamp(0, BLOCK_SIDE) as usize];
    before(to) & !before(from)
}

pub struct Edges<const SAMPLES: usize> {
    /// They lie in one tile.
    pixels: Rect,
    /// The first block's corner.
    origin: [i32; 2],
    /// Each edge's steps along x and y.
    steps: [[i32; 2]; 3],
    /// Each edge's value at each sample of the pixel at `origin`.
    starts: [[i32; SAMPLES]; 3],
}

impl<const SAMPLES: usize> Edges<SAMPLES> {
    #[inline]
    pub fn new([first, second, third]: [&Corner; 3], pixels: Rect) -> Self {
        let is_clockwise = Corner::doubled_area([first, second, third]) > 0;
        let points = if is_clockwise { [first.at, second.at, third.at] } else { [first.at, third.at, second.at] };
        let origin = [pixels.left, pixels.top].map(|at| at & -BLOCK_SIDE);
        let positions = sample_positions(SAMPLES as u32);
        let (mut steps, mut starts) = ([[0; 2]; 3], [[0; SAMPLES]; 3]);
        for edge in 0..3 {
            let (from, to) = (points[edge], points[(edge + 1) % 3]);
            let [a, b] = [from[1] - to[1], to[0] - from[0]];
            // A sample on a left or top edge is inside, and on the others outside.
            let is_inclusive = a > 0 || a == 0 && b > 0;
            steps[edge] = [a, b];
            starts[edge] = std::array::from_fn(|sample| {
                let [x, y] = [0, 1].map(|axis| {
                    origin[axis] * SUBPIXELS + i32::from(positions[sample][axis]) * (SUBPIXELS / 16) - from[axis]
                });
                let value = i64::from(a) * i64::from(x) + i64::from(b) * i64::from(y) - i64::from(!is_inclusive);
                value.div_euclid(SUBPIXELS.into()).clamp(-FAR, FAR) as i32
            });
        }
        Self { pixels, origin, steps, starts }
    }

    /// Gives `take` the corner of each block that has a covered sample, with the covered lanes for each sample.
    #[inline]
    pub fn cover(&self, sample_mask: u32, mut take: impl FnMut([i32; 2], [u32; SAMPLES])) {
        let Self { pixels, origin, steps, starts } = *self;
        let by_lane = steps.map(|[a, b]| {
            let quad = i32x4::from_array([0, a, b, a + b]);
            [0, 2 * a, 2 * b, 2 * (a + b)].map(|corner| quad + i32x4::splat(corner))
        });
        // The least and the most that each edge has anywhere in the first block.
        let (mut least, mut most) = ([0; 3], [0; 3]);
        for (edge, [a, b]) in steps.into_iter().enumerate() {
            least[edge] = starts[edge].into_iter().fold(i32::MAX, i32::min) + (BLOCK_SIDE - 1) * (a.min(0) + b.min(0));
            most[edge] = starts[edge].into_iter().fold(i32::MIN, i32::max) + (BLOCK_SIDE - 1) * (a.max(0) + b.max(0));
        }
        let mut y = origin[1];
        while y < pixels.bottom {
            let (rows, mut x) = (lanes_between(1, y, pixels.top, pixels.bottom), origin[0]);
            while x < pixels.right {
                let moved = steps.map(|[a, b]| a * (x - origin[0]) + b * (y - origin[1]));
                let is_negative =
                    |values: [i32; 3]| (values[0] + moved[0]) | (values[1] + moved[1]) | (values[2] + moved[2]) < 0;
                if !is_negative(most) {
                    let (inside, is_partial) =
                        (rows & lanes_between(0, x, pixels.left, pixels.right), is_negative(least));
                    let masks: [u32; SAMPLES] = std::array::from_fn(|sample| match sample_mask >> sample & 1 {
                        0 => 0,
                        _ if is_partial => {
                            inside & covered(&by_lane, [0, 1, 2].map(|edge| starts[edge][sample] + moved[edge]))
                        }
                        _ => inside,
                    });
                    if masks != [0; SAMPLES] {
                        take([x, y], masks);
                    }
                }
                x += BLOCK_SIDE;
            }
            y += BLOCK_SIDE;
        }
    }
}

/// The lanes at which no edge is negative, given each edge's value at the first lane.
#[inline]
fn covered(by_lane: &[[i32x4; 4]; 3], at_corner: [i32; 3]) -> u32 {
    let [a, b, c] = at_corner.map(i32x4::splat);
    let signs = |quad: usize| ((by_lane[0][quad] + a) | (by_lane[1][quad] + b) | (by_lane[2][quad] + c)).to_bitmask();
    (signs(0) | signs(1) << 4 | signs(2) << 8 | signs(3) << 12) ^ ALL_LANES
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Triangles around a point share their edges, so each sample inside their outline is covered exactly once.
    #[test]
    fn a_fan_covers_each_sample_once() {
        let mut state = 7u64;
        let mut below = |bound: i32| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as i32 % bound
        };
        let corner = |at| Corner { at, depth: 0.0, inverse_w: 1.0, weights: [0.0; 2] };
        let tile = Rect::new([0; 2], [64; 2]);
        for round in 0..200 {
            // A coarse grid puts many samples right on the edges, and a far outline tries the largest steps.
            let (grid, reach) = if round % 2 == 0 { (32, 16_384) } else { (1, 2_000_000) };
            let hub = corner([(); 2].map(|()| below(16_384 / grid) * grid));
            let outline = [[-1, -1], [1, -1], [1, 1], [-1, 1]]
                .map(|signs| corner(signs.map(|sign| 8192 + sign * (8192 + below(reach / grid) * grid))));
            let mut counts = [[[0; 4]; 64]; 64];
            for side in 0..4 {
                let corners = [&hub, &outline[side], &outline[(side + 1) % 4]];
                if Corner::doubled_area(corners) == 0 {
                    continue;
                }
                Edges::<4>::new(corners, tile).cover(0b1111, |[x, y], masks| {
                    for (lane, sample) in (0..LANES).flat_map(|lane| (0..4).map(move |sample| (lane, sample))) {
                        let [dx, dy] = pixel_of_lane(lane).map(|at| at as usize);
                        counts[y as usize + dy][x as usize + dx][sample] += masks[sample] >> lane & 1;
                    }
                });
            }
            assert!(counts.as_flattened().iter().all(|samples| *samples == [1; 4]), "round {round}");
        }
    }
}
