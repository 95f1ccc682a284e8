//! Moving and filling bytes. Whatever would reach outside its buffer or image is left out.

use std::convert::Infallible;

use spirkit_runtime::image::Format;
use spirkit_runtime::{BufferRange, Pool, Span};

use super::Blit;
use super::blit::Blend;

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
}

/// A box of texels at the start of `range`.
pub struct Grid {
    pub range: BufferRange,
    pub size: [u32; 3],
    /// From one texel to the next, one row to the next, and one slice to the next.
    pub pitches: [u64; 3],
}

impl Grid {
    /// Those that start inside the range.
    fn rows(&self) -> impl Iterator<Item = Span<'_>> {
        let ([width, height, depth], [texel, row, slice]) = (self.size.map(u64::from), self.pitches);
        let starts =
            (0..depth).flat_map(move |z| (0..height).map(move |y| z.saturating_mul(slice).saturating_add(y * row)));
        starts.map(move |start| self.range.span().slice(start, width * texel)).take_while(|row| !row.is_empty())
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
            Transfer::CopyGrid { from, to } => to.rows().zip(from.rows()).for_each(|(to, from)| to.copy_from(from)),
            Transfer::Resolve { from, to, format } => resolve(from, to, *format),
            Transfer::Blit(blit) => blit.run(),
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

fn resolve(from: &Grid, to: &Grid, format: Format) {
    let size = u64::from(format.size());
    let samples = from.pitches[0] / size;
    for (to_row, from_row) in to.rows().zip(from.rows()) {
        for x in 0..to_row.len() / size {
            let mut blend = Blend::new(format);
            (0..samples).for_each(|sample| blend.add(from_row, (x * samples + sample) * size, 1.0 / samples as f64));
            blend.store(format, to_row, x * size);
        }
    }
}
