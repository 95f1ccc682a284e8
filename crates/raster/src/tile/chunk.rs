//! Sets up a tile's triangles sixteen at a time: their edges, for coverage, and their planes, for interpolation.
//!
//! Each step is a loop over the lanes, which the compiler vectorises. Fetching is such a loop too, so that the cache
//! misses of all sixteen overlap.
//!
//! Each edge has a function `a*x + b*y + c` of a point in subpixels, which is not negative on its inner side. From one
//! pixel's sample to the same one of the next it changes by `a` whole pixels' worth. So dividing `c` by the subpixels in
//! a pixel, and rounding down, keeps every sign and leaves a function of whole pixels that fits 32 bits in a tile. For
//! example `3x - 1000`, at samples 128 subpixels into their pixels, is `768p - 616`, which has the signs of `3p - 3`.

// The lane is an index into many arrays at once.
#![allow(clippy::needless_range_loop)]

use super::coverage::Samples;
use crate::exchange::{BLOCK_SIDE, Plane};
use crate::geometry::{Binned, SUBPIXELS, Triangle};
use crate::rect::Rect;

pub const CHUNK: usize = 16;
/// A triangle's third has no length.
pub const EDGES: usize = 4;
pub const PLANES: usize = 4;
/// More than an edge function can change by within a tile, so that clamping to it changes no sign.
const FAR: i64 = (1 << 30) - 1;

type Lanes<T> = [T; CHUNK];

/// Lanes past the last triangle hold what earlier ones left.
pub struct Chunk<const N: usize> {
    pub triangles: Lanes<Triangle>,
    /// Of the second and the third vertex.
    pub ws: Lanes<[f32; 2]>,
    /// The left, top, right and bottom of the pixels that each may cover in the tile.
    bounds: [Lanes<i32>; 4],
    /// The x and y of the points around each. The third is opposite the first, or else the same as the last.
    outline: [[Lanes<i32>; 2]; EDGES],
    /// For each corner, the depth, 1/w and the two weights.
    values: [[Lanes<f32>; PLANES]; 3],
    depth_bias: Lanes<f32>,

    /// Each edge's steps along x and y.
    pub steps: [[Lanes<i32>; 2]; EDGES],
    /// For each sample, each edge's value in the first pixel of the first block.
    pub starts: [[Lanes<i32>; EDGES]; N],
    /// A pixel near the triangle's in this tile, so that single precision is enough from there. It does not depend on
    /// the scissor, so the same triangle always gets the same depths.
    pub origin: [Lanes<i32>; 2],
    /// Each [`Plane`]'s value at the origin, and its steps along x and y.
    pub planes: [[Lanes<f32>; PLANES]; 3],
}

impl<const N: usize> Chunk<N> {
    pub fn new() -> Self {
        let (triangles, ws, bounds, outline, values, depth_bias, steps, origin, planes) = Default::default();
        Self {
            triangles,
            ws,
            bounds,
            outline,
            values,
            depth_bias,
            steps,
            starts: [Default::default(); N],
            origin,
            planes,
        }
    }

    #[inline(always)]
    pub fn pixels(&self, lane: usize) -> Rect {
        let [left, top, right, bottom] = &self.bounds;
        Rect { left: left[lane], top: top[lane], right: right[lane], bottom: bottom[lane] }
    }

    /// Takes triangles of a batch, whose vertices have `rows` each, into the lanes from `first` on.
    pub fn fetch(&mut self, first: usize, batch: &Binned, rows: usize, numbers: &[u32]) {
        for (triangle, &number) in self.triangles[first..].iter_mut().zip(numbers) {
            *triangle = batch.triangles[number as usize];
        }
        let lanes = first..CHUNK.min(first + numbers.len());
        for lane in lanes.clone() {
            let [_, second, third] = self.triangles[lane].vertices;
            self.ws[lane] = [batch.rows[usize::from(second) * rows][3], batch.rows[usize::from(third) * rows][3]];
        }
        for lane in lanes {
            let triangle = &self.triangles[lane];
            for (nth, point, own_weights) in [(0, 0, [0.0, 0.0]), (1, 1, [1.0, 0.0]), (2, 3, [0.0, 1.0])] {
                let corner = &batch.corners[triangle.corner(nth)];
                let [second, third] = if triangle.own_corners.is_some() { corner.weights } else { own_weights };
                [self.outline[point][0][lane], self.outline[point][1][lane]] = corner.at;
                let [depth, inverse_w, of_second, of_third] = &mut self.values[nth];
                (depth[lane], inverse_w[lane]) = (corner.depth, corner.inverse_w);
                (of_second[lane], of_third[lane]) = (second, third);
            }
        }
    }

    #[inline(always)]
    pub fn set_up(&mut self, tile: Rect, samples: Samples) {
        let mut is_doubled = [0; CHUNK];
        for (lane, triangle) in self.triangles.iter().enumerate() {
            let [left, top, right, bottom] = &mut self.bounds;
            let pixels = triangle.pixels();
            (left[lane], top[lane], right[lane], bottom[lane]) = (pixels.left, pixels.top, pixels.right, pixels.bottom);
            (is_doubled[lane], self.depth_bias[lane]) = (-i32::from(triangle.is_doubled), triangle.depth_bias);
        }
        for (axis, from, to) in [(0, tile.left, tile.right), (1, tile.top, tile.bottom)] {
            for lane in 0..CHUNK {
                let [first, second, opposite, third] = &mut self.outline;
                opposite[axis][lane] =
                    third[axis][lane] + ((second[axis][lane] - first[axis][lane]) & is_doubled[lane]);
                self.bounds[axis][lane] = self.bounds[axis][lane].max(from);
                self.bounds[2 + axis][lane] = self.bounds[2 + axis][lane].min(to);
                self.origin[axis][lane] = (first[axis][lane] >> SUBPIXELS.ilog2()).max(from).min(to);
            }
        }
        let turns = self.find_planes();
        self.find_edges(&turns, samples);
    }

    /// Gives 1 for each triangle that runs clockwise, and -1 for the others.
    #[inline(always)]
    fn find_planes(&mut self) -> Lanes<i32> {
        let ([[x0, y0], [x1, y1], _, [x2, y2]], subpixels) = (&self.outline, f64::from(SUBPIXELS));
        // How the second and the third corner's shares change from one pixel to the next, along x and then along y.
        let (mut shares, mut away, mut turns) = ([[0.0; CHUNK]; 4], [[0.0; CHUNK]; 2], [0; CHUNK]);
        for lane in 0..CHUNK {
            let (dx1, dy1) = (f64::from(x1[lane] - x0[lane]), f64::from(y1[lane] - y0[lane]));
            let (dx2, dy2) = (f64::from(x2[lane] - x0[lane]), f64::from(y2[lane] - y0[lane]));
            let scale = subpixels / (dx1 * dy2 - dx2 * dy1);
            turns[lane] = if scale > 0.0 { 1 } else { -1 };
            (shares[0][lane], shares[1][lane]) = (dy2 * scale, -dy1 * scale);
            (shares[2][lane], shares[3][lane]) = (-dx2 * scale, dx1 * scale);
            away[0][lane] = f64::from(self.origin[0][lane] * SUBPIXELS - x0[lane]) / subpixels;
            away[1][lane] = f64::from(self.origin[1][lane] * SUBPIXELS - y0[lane]) / subpixels;
        }
        for plane in 0..PLANES {
            let (none, ones) = (&[0.0; CHUNK], &[1.0; CHUNK]);
            let bias = if plane == Plane::Depth as usize { &self.depth_bias } else { none };
            let over_w = |corner: usize| match plane >= Plane::SecondWeight as usize {
                true => &self.values[corner][Plane::InverseW as usize],
                false => ones,
            };
            let (scales, mut found) = ([over_w(0), over_w(1), over_w(2)], [[0.0; CHUNK]; 3]);
            for lane in 0..CHUNK {
                let at = |corner: usize| f64::from(self.values[corner][plane][lane]) * f64::from(scales[corner][lane]);
                let (first, to_second, to_third) = (at(0), at(1) - at(0), at(2) - at(0));
                let across = to_second * shares[0][lane] + to_third * shares[1][lane];
                let down = to_second * shares[2][lane] + to_third * shares[3][lane];
                found[0][lane] = (first + across * away[0][lane] + down * away[1][lane] + f64::from(bias[lane])) as f32;
                (found[1][lane], found[2][lane]) = (across as f32, down as f32);
            }
            [self.planes[0][plane], self.planes[1][plane], self.planes[2][plane]] = found;
        }
        turns
    }

    #[inline(always)]
    fn find_edges(&mut self, turns: &Lanes<i32>, samples: Samples) {
        for edge in 0..EDGES {
            let ([from_x, from_y], [to_x, to_y]) = (self.outline[edge], self.outline[(edge + 1) % EDGES]);
            let (mut a, mut b) = ([0; CHUNK], [0; CHUNK]);
            for lane in 0..CHUNK {
                (a[lane], b[lane]) =
                    ((from_y[lane] - to_y[lane]) * turns[lane], (to_x[lane] - from_x[lane]) * turns[lane]);
            }
            self.steps[edge] = [a, b];
            for (sample, &[in_x, in_y]) in samples.positions::<N>().iter().enumerate() {
                let at = |pixel: i32, sixteenths: u8| {
                    (pixel & -BLOCK_SIDE) * SUBPIXELS + i32::from(sixteenths) * (SUBPIXELS / 16)
                };
                let mut starts = [0; CHUNK];
                for lane in 0..CHUNK {
                    let (x, y) =
                        (at(self.bounds[0][lane], in_x) - from_x[lane], at(self.bounds[1][lane], in_y) - from_y[lane]);
                    // A sample on a left or top edge is inside, and on the others outside. One of no length excludes nothing.
                    let is_exclusive = (a[lane] < 0) | (a[lane] == 0) & (b[lane] < 0);
                    let value =
                        i64::from(a[lane]) * i64::from(x) + i64::from(b[lane]) * i64::from(y) - i64::from(is_exclusive);
                    starts[lane] = (value >> SUBPIXELS.ilog2()).clamp(-FAR, FAR) as i32;
                }
                self.starts[sample][edge] = starts;
            }
        }
    }
}
