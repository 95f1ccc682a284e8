//! Weighted sums of texels, for blits and resolves.

use super::columns::Columns;
use super::{Format, Math, Numeric};
use crate::{Span, vectorized};

/// One term of each of several sums.
#[derive(Default)]
pub struct Taps {
    /// Of the texels, in bytes.
    pub offsets: Vec<u64>,
    pub weights: Vec<f32>,
}

/// Texels of a format that decodes to 32-bit floats.
#[derive(Clone, Copy)]
pub struct TexelSpan<'a> {
    pub span: Span<'a>,
    pub format: Format,
    /// The bytes from one word of a texel to the next, where that is not their size.
    pub word_stride: Option<u64>,
}

impl TexelSpan<'_> {
    /// The size of each word, and where each lies.
    fn words(self) -> (usize, impl Iterator<Item = u64> + Clone) {
        let size = u64::from(self.format.word().bits() / 8);
        (
            size as usize,
            (0..self.format.word_count().into()).map(move |word: u64| word * self.word_stride.unwrap_or(size)),
        )
    }
}

/// Stores at each of `places` the sum of that term of all `taps`. A place may be that of one of its own terms.
pub fn mix_texels(from: TexelSpan<'_>, taps: &[Taps], to: TexelSpan<'_>, places: &[u64]) {
    let has_bytes = from.format.channels().iter().all(|channel| channel.is_some_and(|it| it.bits == 8));
    if from.format == to.format && has_bytes && from.format.numeric() == Numeric::Unorm {
        return vectorized(
            #[inline(always)]
            || mix_bytes(from.span, taps, to.span, places),
        );
    }
    let mut columns = Columns::default();
    let (from_size, from_words) = from.words();
    let (to_size, to_words) = to.words();
    for (places, first) in places.chunks(Columns::LEN).zip((0..).step_by(Columns::LEN)) {
        columns.clear();
        let m = Math::new(&mut columns);
        let mut sums = [m.float(-0.0); 4];
        for Taps { offsets, weights } in taps {
            let word = |word: u64| {
                let offsets = offsets[first..].iter().map(move |offset| offset + word);
                match from_size {
                    4 => m.alu().push(offsets.map(|at| from.span.get(at))),
                    _ => m.alu().push(offsets.map(|at| from.span.load(at, from_size).unwrap_or(0) as u32)),
                }
            };
            let texel = m.decode(from.format, &from_words.clone().map(word).collect::<Vec<_>>());
            let weight = m.alu().push(weights[first..].iter().map(|weight| weight.to_bits()));
            sums = std::array::from_fn(|at| m.fma(texel[at], weight, sums[at]));
        }
        for (word, column) in to_words.clone().zip(m.encode(to.format, sums)) {
            for (place, &bits) in places.iter().zip(m.alu().get(column)) {
                to.span.store(place + word, to_size, bits.into());
            }
        }
    }
}

/// The commonest format needs no decoding.
#[inline(always)]
fn mix_bytes(from: Span<'_>, taps: &[Taps], to: Span<'_>, places: &[u64]) {
    /// Adding it leaves a rounded integer in the low bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    let mut sums = vec![[0.0f32; 4]; places.len()];
    for Taps { offsets, weights } in taps {
        for ((sum, &offset), &weight) in sums.iter_mut().zip(offsets).zip(weights) {
            let bytes: [u8; 4] = from.get(offset);
            (0..4).for_each(|at| sum[at] += f32::from(bytes[at]) * weight);
        }
    }
    for (&place, sum) in places.iter().zip(sums) {
        to.put(place, sum.map(|sum| (sum + ROUNDER).to_bits() as u8));
    }
}
