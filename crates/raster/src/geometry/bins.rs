//! A batch's triangles, sorted by the tiles that they may touch.

use std::num::NonZeroU32;

use super::assemble::Primitive;
use crate::exchange::{Row, TILE_SIDE};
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

impl Corner {
    pub(super) fn moved(self, by: [i32; 2]) -> Self {
        Self { at: [self.at[0] + by[0], self.at[1] + by[1]], ..self }
    }

    /// Positive if they run clockwise on the screen, where y points down.
    #[inline(always)]
    pub fn doubled_area([a, b, c]: [&Self; 3]) -> i64 {
        let side = |to: &Self, axis: usize| i64::from(to.at[axis] - a.at[axis]);
        side(b, 0) * side(c, 1) - side(c, 0) * side(b, 1)
    }

    /// The larger of how much depth changes from one pixel to the next, along x and along y.
    pub(super) fn depth_slope([a, b, c]: [&Self; 3]) -> f64 {
        let [[x1, y1, z1], [x2, y2, z2]] = [b, c].map(|to| {
            [f64::from(to.at[0] - a.at[0]), f64::from(to.at[1] - a.at[1]), f64::from(to.depth) - f64::from(a.depth)]
        });
        match Self::doubled_area([a, b, c]) {
            0 => 0.0,
            area => (z1 * y2 - z2 * y1).abs().max((z2 * x1 - z1 * x2).abs()) * f64::from(SUBPIXELS) / area.abs() as f64,
        }
    }
}

/// A primitive, or a part of one. A point or a line is a triangle that is doubled into a parallelogram.
#[derive(Clone, Copy, Default)]
pub struct Triangle {
    /// The first of three. Without it the corners are the vertices' own, whose `weights` are not set.
    pub own_corners: Option<NonZeroU32>,
    /// The primitive's, by their numbers in the batch.
    pub vertices: [u16; 3],
    /// Whether a fourth corner lies opposite the first.
    pub is_doubled: bool,
    pub is_front: bool,
    pub id: u32,
    pub depth_bias: f32,
    /// The sides of [`Self::pixels`].
    pub(super) bounds: [u16; 4],
}

impl Triangle {
    #[inline]
    pub(super) fn of(Primitive { vertices, id }: Primitive) -> Self {
        Self { vertices, is_front: true, id, ..Self::default() }
    }

    #[inline]
    pub fn within(self, pixels: Rect) -> Self {
        Self { bounds: [pixels.left as u16, pixels.top as u16, pixels.right as u16, pixels.bottom as u16], ..self }
    }

    /// The number in the batch of one of the three.
    #[inline(always)]
    pub fn corner(&self, nth: usize) -> usize {
        self.own_corners.map_or(self.vertices[nth].into(), |first| first.get() as usize + nth)
    }

    /// It covers no others.
    #[inline]
    pub fn pixels(&self) -> Rect {
        let [left, top, right, bottom] = self.bounds;
        Rect { left: left.into(), top: top.into(), right: right.into(), bottom: bottom.into() }
    }
}

/// It is filled again and again, and keeps its memory.
#[derive(Default)]
pub struct Binned {
    pub draw: usize,
    /// The shaded vertices, and after them whatever an earlier batch left.
    pub rows: Vec<Row>,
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

    pub fn held_bytes(&self) -> usize {
        fn of<T>(items: &Vec<T>) -> usize {
            items.capacity() * size_of::<T>()
        }
        of(&self.rows) + of(&self.corners) + of(&self.triangles) + of(&self.entries) + of(&self.ends)
    }

    pub(super) fn sort(&mut self) {
        let Self { triangles, entries, ends, .. } = self;
        let touched = || triangles.iter().map(|triangle| triangle.pixels().in_squares(TILE_SIDE));
        let hull = triangles.iter().map(Triangle::pixels).reduce(Rect::hull);
        let (tiles, most) = (hull.unwrap_or_default().in_squares(TILE_SIDE), Self::MOST_ENTRIES_EACH * triangles.len());
        self.tiles = tiles;
        entries.clear();
        ends.clear();
        let total: usize = touched().map(Rect::area).sum();
        if tiles.area() == 1 || total.max(tiles.area()) > most {
            return entries.extend(0..triangles.len() as u32);
        }

        // A counting sort: each bin's size becomes its start, which filling it moves on to its end.
        ends.resize(tiles.area(), 0);
        entries.resize(total, 0);
        let (ends, entries) = (&mut ends[..], &mut entries[..]);
        touched().for_each(|own| for_each_bin(tiles, own, |bin| ends[bin] += 1));
        let mut start = 0;
        for size in ends.iter_mut() {
            start += std::mem::replace(size, start);
        }
        for (number, own) in (0..).zip(touched()) {
            for_each_bin(tiles, own, |bin| {
                entries[ends[bin] as usize] = number;
                ends[bin] += 1;
            });
        }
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

#[inline(always)]
fn for_each_bin(all: Rect, own: Rect, mut visit: impl FnMut(usize)) {
    if own.area() == 1 {
        return visit(all.index_of([own.left, own.top]));
    }
    for y in own.top..own.bottom {
        let first = all.index_of([own.left, y]);
        (first..first + own.width()).for_each(&mut visit);
    }
}
