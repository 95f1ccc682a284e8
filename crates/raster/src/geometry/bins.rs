//! A batch's triangles, sorted by the tiles that they may touch.

use super::assemble::Primitive;
use crate::exchange::TILE_SIDE;
use crate::rect::Rect;

/// In a pixel, along each axis.
pub const SUBPIXELS: i32 = 256;

/// A vertex on the screen.
#[derive(Clone, Copy)]
pub struct Corner {
    /// In subpixels.
    pub at: [i32; 2],
    pub depth: f32,
    pub inverse_w: f32,
    /// Of the primitive's second and third vertex.
    pub weights: [f32; 2],
}

/// How the shares of a triangle's second and third corner change from one pixel to the next, along x and along y.
pub struct Gradients([[f64; 2]; 2]);

impl Gradients {
    /// The steps of what has these values at the corners.
    #[inline]
    pub fn of(&self, [first, second, third]: [f64; 3]) -> [f64; 2] {
        self.0.map(|[by_second, by_third]| (second - first) * by_second + (third - first) * by_third)
    }
}

impl Corner {
    pub(super) fn moved(self, by: [i32; 2]) -> Self {
        Self { at: [self.at[0] + by[0], self.at[1] + by[1]], ..self }
    }

    #[inline]
    fn sides([a, b, c]: [&Self; 3]) -> [[i64; 2]; 2] {
        [b, c].map(|to| [0, 1].map(|axis| i64::from(to.at[axis] - a.at[axis])))
    }

    /// Positive if they run clockwise on the screen, where y points down.
    #[inline]
    pub fn doubled_area(corners: [&Self; 3]) -> i64 {
        let [[x1, y1], [x2, y2]] = Self::sides(corners);
        x1 * y2 - x2 * y1
    }

    /// `None` if they lie in a line.
    #[inline]
    pub fn gradients(corners: [&Self; 3]) -> Option<Gradients> {
        let ([[x1, y1], [x2, y2]], area) = (Self::sides(corners), Self::doubled_area(corners));
        if area == 0 {
            return None;
        }
        let scale = f64::from(SUBPIXELS) / area as f64;
        Some(Gradients([[y2, -y1], [-x2, x1]].map(|pair| pair.map(|side| side as f64 * scale))))
    }
}

/// A primitive, or a part of one.
#[derive(Clone, Copy)]
pub struct Triangle {
    pub corners: [u32; 3],
    /// The primitive's, by their numbers in the batch.
    pub vertices: [u16; 3],
    /// Whether the corners are those vertices, in which case their `weights` are not set.
    pub is_whole: bool,
    pub is_front: bool,
    pub id: u32,
    pub depth_bias: f32,
    /// The sides of [`Self::pixels`].
    pub(super) bounds: [u16; 4],
}

impl Triangle {
    #[inline]
    pub(super) fn of(Primitive { vertices, id }: Primitive) -> Self {
        Self { corners: [0; 3], vertices, is_whole: false, is_front: true, id, depth_bias: 0.0, bounds: [0; 4] }
    }

    #[inline]
    pub(super) fn within(self, pixels: Rect) -> Self {
        Self { bounds: [pixels.left, pixels.top, pixels.right, pixels.bottom].map(|side| side as u16), ..self }
    }

    /// It covers no others.
    #[inline]
    pub fn pixels(&self) -> Rect {
        let [left, top, right, bottom] = self.bounds.map(i32::from);
        Rect { left, top, right, bottom }
    }
}

pub struct Binned {
    pub draw: usize,
    /// Where its vertices start in the buffer of vertices.
    pub first_word: u32,
    pub corners: Vec<Corner>,
    pub triangles: Vec<Triangle>,
    /// No triangle touches any other tile.
    pub tiles: Rect,
    /// The numbers of each bin's triangles, one bin after another.
    entries: Vec<u32>,
    /// Where each tile's bin ends. Empty if all tiles share one bin.
    ends: Vec<u32>,
}

impl Binned {
    /// Past this many bins for each triangle, sorting would take memory and save little.
    const MOST_ENTRIES_EACH: usize = 24;

    pub(super) fn new(draw: usize, first_word: u32, corners: Vec<Corner>, triangles: Vec<Triangle>) -> Self {
        let touched = || triangles.iter().map(|triangle| triangle.pixels().in_squares(TILE_SIDE));
        let tiles = touched().reduce(Rect::hull).unwrap_or_default();
        let total: usize = touched().map(Rect::area).sum();
        if tiles.area() == 1 || total.max(tiles.area()) > Self::MOST_ENTRIES_EACH * triangles.len() {
            let entries = (0..triangles.len() as u32).collect();
            return Self { draw, first_word, corners, triangles, tiles, entries, ends: Vec::new() };
        }

        // A counting sort: each bin's size becomes its start, which filling it moves on to its end.
        let (mut ends, mut entries) = (vec![0; tiles.area()], vec![0; total]);
        touched().for_each(|own| for_each_bin(tiles, own, |bin| ends[bin] += 1));
        let mut start = 0;
        for size in &mut ends {
            start += std::mem::replace(size, start);
        }
        for (number, own) in (0..).zip(touched()) {
            for_each_bin(tiles, own, |bin| {
                entries[ends[bin] as usize] = number;
                ends[bin] += 1;
            });
        }
        Self { draw, first_word, corners, triangles, tiles, entries, ends }
    }

    /// The numbers of the triangles that may touch a tile, in order.
    #[inline]
    pub fn bin(&self, tile: [i32; 2]) -> &[u32] {
        if !self.tiles.contains(tile) {
            return &[];
        }
        if self.ends.is_empty() {
            return &self.entries;
        }
        let bin = self.tiles.index_of(tile);
        let start = if bin == 0 { 0 } else { self.ends[bin - 1] };
        &self.entries[start as usize..self.ends[bin] as usize]
    }
}

#[inline]
fn for_each_bin(all: Rect, own: Rect, mut visit: impl FnMut(usize)) {
    for y in own.top..own.bottom {
        let first = all.index_of([own.left, y]);
        (first..first + own.width()).for_each(&mut visit);
    }
}
