//! Attachments in memory, and the copying of a tile between them and a thread's own planes.

use spirkit_runtime::image::{Format, ImageView, Numeric};
use spirkit_runtime::{BufferRange, Span};

use crate::exchange::{BLOCK_SIDE, LANES, TILE_SIDE};
use crate::rect::Rect;

const SIDE: usize = TILE_SIDE as usize;
const BLOCK: usize = BLOCK_SIDE as usize;

/// The layers of one level of an image.
#[derive(Clone)]
pub struct Surface {
    range: BufferRange,
    format: Format,
    size: [u32; 2],
    samples: u32,
}

impl Surface {
    /// Of a view's first level. `None` if it is empty, or nothing can be drawn in its format.
    pub fn of(view: &ImageView) -> Option<Self> {
        let layout = view.layout().filter(|layout| Self::can_hold(layout.format))?;
        let range = view.range().slice(0, layout.pitches(0)[3] * u64::from(layout.layers));
        Some(Self { range, format: layout.format, size: [layout.extent[0], layout.extent[1]], samples: layout.samples })
    }

    pub fn can_hold(format: Format) -> bool {
        format.scalar().bits == 32 && format.shared_exponent().is_none()
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// Of one layer, in pixels.
    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    pub fn samples(&self) -> u32 {
        self.samples
    }

    pub fn range(&self) -> &BufferRange {
        &self.range
    }

    fn pixel_bytes(&self) -> u64 {
        u64::from(self.format.size() * self.samples)
    }

    /// It has no memory if there is no such layer.
    pub fn layer(&self, layer: u32) -> Self {
        let bytes = self.pixel_bytes() * u64::from(self.size[0]) * u64::from(self.size[1]);
        Self { range: self.range.slice(u64::from(layer) * bytes, bytes), ..*self }
    }

    /// The part of each row of `pixels` that lies in the first layer, with its y.
    fn rows(&self, pixels: Rect) -> impl Iterator<Item = (i32, Span<'_>)> {
        let (inside, span, pixel) =
            (pixels.intersection(Rect::new([0; 2], self.size)), self.range.span(), self.pixel_bytes());
        let start = move |y: i32| (y as u64 * u64::from(self.size[0]) + inside.left as u64) * pixel;
        (inside.top..inside.bottom).map(move |y| (y, span.slice(start(y), inside.width() as u64 * pixel)))
    }

    /// Sets every sample of some pixels of the first layer to a texel's bytes.
    pub fn fill(&self, pixels: Rect, texel: &[u8]) {
        let mut rows = self.rows(pixels);
        if let Some((_, first)) = rows.next() {
            first.fill(texel);
            rows.for_each(|(_, row)| row.copy_from(first));
        }
    }
}

/// Room for one plane, and for one row of a tile as an image has it.
#[derive(Default)]
pub struct TileCopy {
    plane: Vec<u32>,
    row: Vec<u32>,
}

/// Where a row's pixels lie in a plane that has `depth` words for each. The next word of a pixel is `LANES` further on.
#[derive(Clone, Copy)]
struct RowInPlane {
    start: usize,
    depth: usize,
}

impl RowInPlane {
    fn new(y: i32, depth: usize) -> Self {
        let y = y as usize % SIDE;
        Self { start: y / BLOCK * (SIDE / BLOCK) * depth * LANES as usize + (y & 1) * 2 + (y & 2) * 4, depth }
    }

    #[inline]
    fn pixel(self, x: usize) -> usize {
        self.start + x / BLOCK * self.depth * LANES as usize + (x & 1) + (x & 2) * 2
    }
}

/// A word of a texel, as an image has it.
trait Word: bytemuck::Pod + Into<u32> {
    fn narrowed(word: u32) -> Self;
}

macro_rules! words {
    ($($ty:ty)+) => {$(
        impl Word for $ty {
            #[inline]
            fn narrowed(word: u32) -> Self {
                word as $ty
            }
        }
    )+};
}

words!(u8 u16 u32);

#[inline]
fn scatter_row<W: Word>(row: &[u32], at: RowInPlane, plane: &mut [u32]) {
    let row: &[W] = bytemuck::cast_slice(row);
    if at.depth == 1 {
        // The usual case goes by blocks, in which a row is two pairs of lanes.
        for (from, block) in row[..SIDE].as_chunks::<BLOCK>().0.iter().zip(plane[at.start..].chunks_mut(LANES as usize))
        {
            [block[0], block[1], block[4], block[5]] = from.map(Into::into);
        }
        return;
    }
    for (x, words) in row.chunks_exact(at.depth).take(SIDE).enumerate() {
        let places = plane[at.pixel(x)..].iter_mut().step_by(LANES as usize);
        places.zip(words).for_each(|(place, &word)| *place = word.into());
    }
}

#[inline]
fn gather_row<W: Word>(plane: &[u32], at: RowInPlane, row: &mut [u32]) {
    let row: &mut [W] = bytemuck::cast_slice_mut(row);
    if at.depth == 1 {
        for (to, block) in
            row[..SIDE].as_chunks_mut::<BLOCK>().0.iter_mut().zip(plane[at.start..].chunks(LANES as usize))
        {
            *to = [block[0], block[1], block[4], block[5]].map(W::narrowed);
        }
        return;
    }
    for (x, words) in row.chunks_exact_mut(at.depth).take(SIDE).enumerate() {
        let places = plane[at.pixel(x)..].iter().step_by(LANES as usize);
        words.iter_mut().zip(places).for_each(|(word, &place)| *word = W::narrowed(place));
    }
}

fn word_bytes(format: Format) -> usize {
    (format.size() / format.word_count()) as usize
}

fn words_of(format: Format, texel: &[u8]) -> impl Iterator<Item = u32> {
    texel.chunks(word_bytes(format)).map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)))
}

impl TileCopy {
    /// Makes room, and gives the words that a pixel has.
    fn prepare(&mut self, surface: &Surface) -> usize {
        let depth = (surface.format.word_count() * surface.samples) as usize;
        if self.plane.len() < SIDE * SIDE * depth {
            self.plane.resize(SIDE * SIDE * depth, 0);
            self.row.resize(SIDE * depth, 0);
        }
        depth
    }

    /// The bytes of `self.row` that stand for a row of `pixels`.
    fn row_bytes(&mut self, surface: &Surface, pixels: Rect, row: Span<'_>) -> &mut [u8] {
        let start = pixels.left as usize % SIDE * surface.pixel_bytes() as usize;
        &mut bytemuck::cast_slice_mut(&mut self.row)[start..][..row.len() as usize]
    }

    fn read_plane(&mut self, memory: Span<'_>, depth: usize) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.plane[..SIDE * SIDE * depth]);
        let len = bytes.len().min(memory.len() as usize);
        memory.read(0, &mut bytes[..len]);
    }

    pub fn clear(&mut self, surface: &Surface, texel: &[u8], memory: Span<'_>) {
        let pattern: smallvec::SmallVec<[_; 4]> =
            words_of(surface.format, texel).map(|word| [word; LANES as usize]).collect();
        memory.fill(bytemuck::cast_slice(&pattern));
    }

    pub fn load(&mut self, surface: &Surface, pixels: Rect, memory: Span<'_>) {
        let depth = self.prepare(surface);
        for (y, row) in surface.rows(pixels) {
            row.read(0, self.row_bytes(surface, pixels, row));
            let at = RowInPlane::new(y, depth);
            match word_bytes(surface.format) {
                1 => scatter_row::<u8>(&self.row, at, &mut self.plane),
                2 => scatter_row::<u16>(&self.row, at, &mut self.plane),
                _ => scatter_row::<u32>(&self.row, at, &mut self.plane),
            }
        }
        memory.write(0, bytemuck::cast_slice(&self.plane[..SIDE * SIDE * depth]));
    }

    pub fn store(&mut self, memory: Span<'_>, pixels: Rect, surface: &Surface) {
        let depth = self.prepare(surface);
        self.read_plane(memory, depth);
        self.store_plane(pixels, surface, depth);
    }

    fn store_plane(&mut self, pixels: Rect, surface: &Surface, depth: usize) {
        for (y, row) in surface.rows(pixels) {
            let at = RowInPlane::new(y, depth);
            match word_bytes(surface.format) {
                1 => gather_row::<u8>(&self.plane, at, &mut self.row),
                2 => gather_row::<u16>(&self.plane, at, &mut self.row),
                _ => gather_row::<u32>(&self.plane, at, &mut self.row),
            }
            row.write(0, self.row_bytes(surface, pixels, row));
        }
    }

    /// `memory` is the plane of `drawn`.
    pub fn resolve(&mut self, memory: Span<'_>, drawn: &Surface, pixels: Rect, resolved: &Surface) {
        let (format, depth) = (drawn.format, self.prepare(drawn));
        if resolved.samples != 1 || resolved.format.size() != format.size() {
            return;
        }
        self.read_plane(memory, depth);
        let (words, lanes) = (format.word_count() as usize, LANES as usize);
        let is_averaged = !format.is_depth() && !format.scalar().is_integer();
        // Each block's first sample becomes the result, which then moves down to where a plane of one sample has it.
        for block in 0..SIDE * SIDE / lanes {
            let samples = &mut self.plane[block * depth * lanes..][..depth * lanes];
            if is_averaged && samples[..(depth - words) * lanes] != samples[words * lanes..] {
                average(format, samples);
            }
            self.plane.copy_within(block * depth * lanes..(block * depth + words) * lanes, block * words * lanes);
        }
        self.store_plane(pixels, resolved, words);
    }
}

/// Leaves the mean of a block's samples in the first.
fn average(format: Format, block: &mut [u32]) {
    let (words, lanes) = (format.word_count() as usize, LANES as usize);
    let samples = block.len() / words / lanes;
    let has_bytes = format.channels().iter().flatten().all(|channel| channel.bits == 8);
    if has_bytes && format.numeric() == Numeric::Unorm {
        // Every other byte has the room beside it to be summed in.
        const EVEN: u32 = 0x00ff_00ff;
        for at in 0..words * lanes {
            let sum = |shift: u32| (0..samples).map(|it| block[it * words * lanes + at] >> shift & EVEN).sum::<u32>();
            let mean =
                |shift: u32| ((sum(shift) + samples as u32 / 2 * 0x0001_0001) >> samples.ilog2() & EVEN) << shift;
            block[at] = mean(0) | mean(8);
        }
        return;
    }
    for lane in 0..lanes {
        let word = |block: &[u32], sample: usize, word: usize| block[(sample * words + word) * lanes + lane];
        if (1..samples).all(|sample| (0..words).all(|at| word(block, sample, at) == word(block, 0, at))) {
            continue;
        }
        let (mut sum, mut texel, size) = ([0.0; 4], [0; 16], word_bytes(format));
        for sample in 0..samples {
            for at in 0..words {
                texel[at * size..][..size].copy_from_slice(&word(block, sample, at).to_le_bytes()[..size]);
            }
            for (sum, bits) in sum.iter_mut().zip(format.decode(&texel)) {
                *sum += f32::from_bits(bits as u32) / samples as f32;
            }
        }
        format.encode(sum.map(|mean| mean.to_bits().into()), &mut texel);
        for (at, mean) in words_of(format, &texel).take(words).enumerate() {
            block[at * lanes + lane] = mean;
        }
    }
}
