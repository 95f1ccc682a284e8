//! Makes one sample of each pixel's several.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u32x16};
use spirkit_runtime::Span;
use spirkit_runtime::image::{Format, Numeric, Taps, TexelSpan, mix_texels};

use crate::exchange::{LANES, TILE_BLOCKS};
use crate::simd;

type Vector = [u32; LANES as usize];

/// Leaves the mean of each pixel's colours, and of anything else the first sample, as a plane of one sample at the
/// start of the same memory.
pub fn resolve(plane: Span<'_>, format: Format, samples: u32) {
    let plane = Plane { memory: plane, words: format.word_count(), samples };
    if !format.is_depth() && !format.scalar().is_integer() {
        let has_bytes = format.channels().iter().flatten().all(|channel| channel.bits == 8);
        if has_bytes && format.numeric() == Numeric::Unorm {
            return dispatch!(simd::level(), simd => plane.average_bytes(simd));
        }
        plane.average(format, &dispatch!(simd::level(), simd => plane.mixed_pixels(simd)));
    }
    for block in 0..TILE_BLOCKS {
        (0..plane.words).for_each(|word| plane.put_result(block, word, plane.memory.get(plane.offset(block, 0, word))));
    }
}

#[derive(Clone, Copy)]
struct Plane<'a> {
    memory: Span<'a>,
    words: u32,
    samples: u32,
}

impl Plane<'_> {
    #[inline(always)]
    fn offset(self, block: u32, sample: u32, word: u32) -> u64 {
        u64::from((block * self.samples + sample) * self.words + word) * size_of::<Vector>() as u64
    }

    #[inline(always)]
    fn get<S: Simd>(self, simd: S, block: u32, sample: u32, word: u32) -> u32x16<S> {
        u32x16::load_array(simd, self.memory.get(self.offset(block, sample, word)))
    }

    /// Taken in order, results overwrite only what has been read.
    #[inline(always)]
    fn put_result(self, block: u32, word: u32, result: Vector) {
        self.memory.put(Self { samples: 1, ..self }.offset(block, 0, word), result);
    }

    #[inline(always)]
    fn average_bytes<S: Simd>(self, simd: S) {
        // Every other byte has the room beside it to be summed in.
        const EVEN: u32 = 0x00ff_00ff;
        let (half, shift) = (u32x16::splat(simd, self.samples / 2 * 0x0001_0001), self.samples.ilog2());
        for block in 0..TILE_BLOCKS {
            for word in 0..self.words {
                let (mut even, mut odd) = (half, half);
                for sample in 0..self.samples {
                    let bytes = self.get(simd, block, sample, word);
                    (even, odd) = (even + (bytes & EVEN), odd + (bytes >> 8 & EVEN));
                }
                self.put_result(block, word, (even >> shift & EVEN | (odd >> shift & EVEN) << 8).to_array());
            }
        }
    }

    /// The offsets of the pixels whose samples differ, which are few.
    #[inline(always)]
    fn mixed_pixels<S: Simd>(self, simd: S) -> Vec<u64> {
        let mut offsets = Vec::new();
        for block in 0..TILE_BLOCKS {
            let mut differences = u32x16::splat(simd, 0);
            for word in 0..self.words {
                for sample in 1..self.samples {
                    differences |= self.get(simd, block, sample, word) ^ self.get(simd, block, 0, word);
                }
            }
            let mut lanes = differences.simd_gt(0).to_bitmask();
            while lanes != 0 {
                offsets.push(self.offset(block, 0, 0) + 4 * u64::from(lanes.trailing_zeros()));
                lanes &= lanes - 1;
            }
        }
        offsets
    }

    /// Leaves the mean of these pixels' samples in the first.
    fn average(self, format: Format, pixels: &[u64]) {
        let taps = |sample| Taps {
            offsets: pixels.iter().map(|pixel| pixel + self.offset(0, sample, 0)).collect(),
            weights: vec![1.0 / self.samples as f32; pixels.len()],
        };
        let texels = TexelSpan { span: self.memory, format, word_stride: Some(self.offset(0, 0, 1)) };
        mix_texels(texels, &(0..self.samples).map(taps).collect::<Vec<_>>(), texels, pixels);
    }
}
