//! Copies a tile between an image, which goes by rows and pixels, and a plane, which goes by blocks and words.
//!
//! It takes two steps, for two rows at a time. One is between the blocks and *lines*, each of which has one word of every
//! pixel in a row. The other is between the lines and the row as the image has it.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u64x4, u64x8};
use spirkit_runtime::Span;
use spirkit_runtime::image::Format;

use super::Surface;
use crate::exchange::{BLOCK_SIDE, BLOCKS_ACROSS, LANES, TILE_SIDE};
use crate::rect::Rect;
use crate::simd;

const SIDE: usize = TILE_SIDE as usize;
const BLOCK_BYTES: u64 = 4 * LANES as u64;

/// In pairs of pixels, which stay together.
type Line = [[u64; 8]; SIDE / 16];

#[derive(Default)]
pub struct TileCopy {
    /// For each word of a pixel, the line of the upper row and that of the lower.
    lines: Vec<[Line; 2]>,
    row: Vec<u32>,
}

fn word_bytes(format: Format) -> usize {
    (format.size() / format.word_count()) as usize
}

pub fn clear(format: Format, texel: &[u8], plane: Span<'_>) {
    let words =
        texel.chunks(word_bytes(format)).map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)));
    let pattern: smallvec::SmallVec<[_; 4]> = words.map(|word| [word; LANES as usize]).collect();
    plane.fill(bytemuck::cast_slice(&pattern));
}

impl TileCopy {
    pub fn load(&mut self, surface: &Surface, pixels: Rect, plane: Span<'_>) {
        dispatch!(simd::level(), simd => self.copy::<_, true>(simd, surface, pixels, plane));
    }

    pub fn store(&mut self, plane: Span<'_>, pixels: Rect, surface: &Surface) {
        dispatch!(simd::level(), simd => self.copy::<_, false>(simd, surface, pixels, plane));
    }

    #[inline(always)]
    fn copy<S: Simd, const LOADS: bool>(&mut self, simd: S, surface: &Surface, pixels: Rect, plane: Span<'_>) {
        let (depth, word) =
            ((surface.format().word_count() * surface.samples()) as usize, word_bytes(surface.format()));
        if self.lines.len() < depth {
            self.lines.resize(depth, [[[0; _]; _]; 2]);
            self.row.resize(SIDE * depth, 0);
        }
        let (lines, first_byte) =
            (&mut self.lines[..depth], pixels.left as usize % SIDE * surface.pixel_bytes() as usize);
        let mut rows = surface.rows(pixels).peekable();
        while let Some((y, row)) = rows.next() {
            let (y, side) = (y as usize % SIDE, y as usize % 2);
            let bytes = first_byte..first_byte + row.len() as usize;
            if LOADS {
                row.read(0, &mut bytemuck::cast_slice_mut(&mut self.row)[bytes]);
                exchange_row::<LOADS>(word, lines, side, &mut self.row);
                if side == 1 || rows.peek().is_none() {
                    exchange_blocks::<S, LOADS>(simd, lines, y, plane);
                }
            } else {
                if side == 0 || y == pixels.top as usize % SIDE {
                    exchange_blocks::<S, LOADS>(simd, lines, y, plane);
                }
                exchange_row::<LOADS>(word, lines, side, &mut self.row);
                row.write(0, &bytemuck::cast_slice(&self.row)[bytes]);
            }
        }
    }
}

/// Half a block is two quads, in which the pairs of the upper and the lower row take turns.
#[inline(always)]
fn exchange_blocks<S: Simd, const LOADS: bool>(simd: S, lines: &mut [[Line; 2]], y: usize, plane: Span<'_>) {
    let stride = lines.len() as u64 * BLOCK_BYTES;
    let first =
        (y as u64 / BLOCK_SIDE as u64) * u64::from(BLOCKS_ACROSS) * stride + (y as u64 / 2 % 2) * BLOCK_BYTES / 2;
    for (word, [upper, lower]) in (0..).zip(lines) {
        for (part, (upper, lower)) in (0..).zip(upper.iter_mut().zip(lower)) {
            let at = |block: u64| first + word * BLOCK_BYTES + (4 * part + block) * stride;
            if LOADS {
                let (left, right) = u64x8::load_array(simd, *upper).interleave(u64x8::load_array(simd, *lower));
                let ((a, b), (c, d)) = (left.split(), right.split());
                plane.put(at(0), a.to_array());
                plane.put(at(1), b.to_array());
                plane.put(at(2), c.to_array());
                plane.put(at(3), d.to_array());
            } else {
                let left = u64x4::load_array(simd, plane.get(at(0))).combine(u64x4::load_array(simd, plane.get(at(1))));
                let right =
                    u64x4::load_array(simd, plane.get(at(2))).combine(u64x4::load_array(simd, plane.get(at(3))));
                let (even, odd) = left.deinterleave(right);
                (*upper, *lower) = (even.to_array(), odd.to_array());
            }
        }
    }
}

/// A word of a texel, as an image has it.
trait Word: bytemuck::Pod + Into<u32> {
    fn narrowed(word: u32) -> Self;
}

macro_rules! words {
    ($($ty:ty)+) => {$(
        impl Word for $ty {
            #[inline(always)]
            fn narrowed(word: u32) -> Self {
                word as $ty
            }
        }
    )+};
}

words!(u8 u16 u32);

/// The usual kinds of pixel get loops of their own, which the compiler vectorises.
#[inline(always)]
fn exchange_row<const LOADS: bool>(word_bytes: usize, lines: &mut [[Line; 2]], side: usize, row: &mut [u32]) {
    match (word_bytes, lines.len()) {
        (4, 1) => exchange_words::<u32, LOADS>(&mut lines[..1], side, row),
        (4, 2) => exchange_words::<u32, LOADS>(&mut lines[..2], side, row),
        (4, 4) => exchange_words::<u32, LOADS>(&mut lines[..4], side, row),
        (2, 1) => exchange_words::<u16, LOADS>(&mut lines[..1], side, row),
        (1, 1) => exchange_words::<u8, LOADS>(&mut lines[..1], side, row),
        (1, 4) => exchange_words::<u8, LOADS>(&mut lines[..4], side, row),
        (1, _) => exchange_words::<u8, LOADS>(lines, side, row),
        (2, _) => exchange_words::<u16, LOADS>(lines, side, row),
        _ => exchange_words::<u32, LOADS>(lines, side, row),
    }
}

#[inline(always)]
fn exchange_words<W: Word, const LOADS: bool>(lines: &mut [[Line; 2]], side: usize, row: &mut [u32]) {
    let row: &mut [W] = &mut bytemuck::cast_slice_mut(row)[..SIDE * lines.len()];
    for x in 0..SIDE {
        for word in 0..lines.len() {
            let in_image = &mut row[x * lines.len() + word];
            let line: &mut [u32; SIDE] = bytemuck::cast_mut(&mut lines[word][side % 2]);
            if LOADS {
                line[x] = (*in_image).into();
            } else {
                *in_image = W::narrowed(line[x]);
            }
        }
    }
}
