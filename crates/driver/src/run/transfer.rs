//! Moving and filling bytes. Whatever would reach outside its buffer or image is left out.

use std::convert::Infallible;
use std::ops::Range;

use spirkit_runtime::image::{Format, ImageLayout, Taps};
use spirkit_runtime::{BufferRange, Pool, Span};

use super::Blit;
use super::blit::convert;
use crate::compressed::{BLOCK_SIDE, Compression};

pub enum Transfer {
    Copy {
        from: BufferRange,
        to: BufferRange,
    },
    Fill {
        to: BufferRange,
        pattern: Vec<u8>,
    },
    CopyGrid {
        from: Grid,
        to: Grid,
    },
    /// The mean of each texel's samples, or for integers the first.
    Resolve {
        from: Grid,
        to: Grid,
        format: Format,
    },
    Blit(Blit),
    /// From blocks to texels.
    Decode {
        from: Grid,
        to: Grid,
        compression: Compression,
    },
}

/// Some layers of one level of an image.
pub struct ImagePart {
    /// Of the whole image.
    pub range: BufferRange,
    pub layout: ImageLayout,
    pub level: u32,
    pub layers: Range<u32>,
}

/// A box of texels at the start of `range`.
pub struct Grid {
    pub range: BufferRange,
    pub size: [u32; 3],
    /// From one texel to the next, one row to the next, and one slice to the next.
    pub pitches: [u64; 3],
}

impl Grid {
    /// A box in one level of an image. Its slices are those of a volume, or else layers.
    pub fn in_image(image: &ImagePart, at: [u32; 3], [width, height, depth]: [u32; 3]) -> Self {
        let ImagePart { range, layout, level, layers } = image;
        let [texel, row, slice, _] = layout.pitches(*level);
        let pitches = [texel, row, slice];
        let skipped = at.into_iter().zip(pitches).map(|(at, pitch)| pitch.saturating_mul(at.into()));
        let start = skipped.fold(layout.offset(*level, layers.start), u64::saturating_add);
        Self { range: range.slice(start, u64::MAX), size: [width, height, depth.max(layers.len() as u32)], pitches }
    }

    fn row_start(&self, y: u64, z: u64) -> u64 {
        let [_, row, slice] = self.pitches;
        z.saturating_mul(slice).saturating_add(y.saturating_mul(row))
    }

    fn row(&self, y: u64, z: u64) -> Span<'_> {
        self.range.span().slice(self.row_start(y, z), u64::from(self.size[0]) * self.pitches[0])
    }

    /// Those that start inside the range, each with its offset.
    pub fn rows(&self) -> impl Iterator<Item = (u64, Span<'_>)> {
        let [_, height, depth] = self.size.map(u64::from);
        let rows = (0..depth).flat_map(move |z| (0..height).map(move |y| (self.row_start(y, z), self.row(y, z))));
        rows.take_while(|(_, row)| !row.is_empty())
    }
}

/// Calls `work` on pieces of `to`, each with its offset, on all threads if it is long.
fn in_pieces(pool: &Pool, to: Span, multiple: u64, work: impl Fn(u64, Span) + Sync) {
    let piece = (1u64 << 20).next_multiple_of(multiple);
    let Ok(()) = pool.run(to.len().div_ceil(piece), |claims| {
        claims.for_each(|it| work(it.start * piece, to.slice(it.start * piece, (it.end - it.start) * piece)));
        Ok::<_, Infallible>(())
    });
}

impl Transfer {
    pub fn run(&self, pool: &Pool) {
        match self {
            Transfer::Copy { from, to } => {
                in_pieces(pool, to.span(), 1, |offset, piece| piece.copy_from(from.span().slice(offset, u64::MAX)));
            }
            Transfer::Fill { to, pattern } => {
                in_pieces(pool, to.span(), pattern.len() as u64, |_, piece| piece.fill(pattern))
            }
            Transfer::CopyGrid { from, to } => {
                to.rows().zip(from.rows()).for_each(|((_, to), (_, from))| to.copy_from(from))
            }
            Transfer::Resolve { from, to, format } => resolve(pool, from, to, *format),
            Transfer::Blit(blit) => blit.run(pool),
            Transfer::Decode { from, to, compression } => decode(pool, from, to, *compression),
        }
    }

    /// What findings call it.
    pub fn name(&self) -> &'static str {
        match self {
            Transfer::Copy { .. } => "a copy",
            Transfer::Fill { .. } => "a fill",
            Transfer::CopyGrid { .. } | Transfer::Decode { .. } => "an image copy",
            Transfer::Resolve { .. } => "a resolve",
            Transfer::Blit(_) => "a blit",
        }
    }

    /// How many bytes it writes, if that is all that it does.
    pub fn plain_bytes(&self) -> Option<u64> {
        match self {
            Transfer::Copy { to, .. } | Transfer::Fill { to, .. } => Some(to.len),
            _ => None,
        }
    }
}

fn resolve(pool: &Pool, from: &Grid, to: &Grid, format: Format) {
    let size = u64::from(format.size());
    let (samples, rows): (_, Vec<_>) = (from.pitches[0] / size, to.rows().zip(from.rows()).collect());
    let Some(((_, first), _)) = rows.first() else { return };
    let places: Vec<u64> = (0..first.len()).step_by(size as usize).collect();
    let taps = |sample| Taps {
        offsets: places.iter().map(|place| place * samples + sample * size).collect(),
        weights: vec![1.0 / samples as f32; places.len()],
    };
    let taps: Vec<Taps> = (0..samples).map(taps).collect();
    let Ok(()) = pool.run(rows.len() as u64, |claims| {
        for ((_, to), (_, from)) in claims.flatten().map(|row| rows[row as usize]) {
            convert((from, format), &taps, (to, format), &places);
        }
        Ok::<_, Infallible>(())
    });
}

fn decode(pool: &Pool, from: &Grid, to: &Grid, compression: Compression) {
    let ([_, height, depth], side) = (to.size.map(u64::from), u64::from(BLOCK_SIDE));
    let block_rows = height.div_ceil(side);
    let Ok(()) = pool.run(block_rows * depth, |claims| {
        for number in claims.flatten() {
            let (y, z) = (number % block_rows, number / block_rows);
            let rows: Vec<_> = (y * side..height.min((y + 1) * side)).map(|y| to.row(y, z)).collect();
            compression.decode_row(from.row(y, z), &rows, to.pitches[0] as usize);
        }
        Ok::<_, Infallible>(())
    });
}
