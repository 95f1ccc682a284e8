//! The memory through which the rasteriser and its kernels talk. Everything is counted in 32-bit words.
//!
//! There are three buffers: *lists* of work, *tiles* and shaded *vertices*. Each thread has a part of each to itself,
//! and a kernel learns its thread from `WorkgroupId.y`.

use spirkit_ir::Binding;
use spirkit_runtime::Span;
use spirkit_runtime::image::Format;

use crate::state::MAX_COLOR_ATTACHMENTS;

/// In a set that no program can name.
const fn own(binding: u32) -> Binding {
    Binding { set: u32::MAX, binding }
}

pub const LISTS: Binding = own(0);
pub const TILES: Binding = own(1);
pub const VERTICES: Binding = own(2);

pub const EXCHANGE: [Binding; 3] = [LISTS, TILES, VERTICES];

pub const fn vertex_buffer(number: u32) -> Binding {
    own(number.saturating_add(3))
}

/// Of one thread's list. The longest record still fits after the last row that can be named.
pub const LIST_WORDS: u32 = RECORDS + (RECORD_ROWS + 1024) * ROW_WORDS;

/// Defines the offsets of fields that follow one another, each of some words, and `WORDS` for all.
macro_rules! record {
    ($(#[$about:meta])* $module:ident { $($(#[$field_about:meta])* $field:ident: $words:literal,)+ }) => {
        $(#[$about])*
        pub mod $module {
            record!(@from 0; $($(#[$field_about])* $field: $words,)+);
        }
    };
    (@from $at:expr; $(#[$about:meta])* $field:ident: $words:literal, $($rest:tt)*) => {
        $(#[$about])*
        pub const $field: u32 = $at;
        record!(@from $field + $words; $($rest)*);
    };
    (@from $at:expr;) => {
        pub const WORDS: u32 = $at;
    };
}

record! {
    /// The start of a vertex kernel's list. Then comes each vertex's index, then each one's instance, and then for each
    /// attribute how many of its elements lie wholly in their buffer.
    vertex_list {
        COUNT: 1,
        /// Where the thread's shaded vertices start.
        OUTPUT: 1,
        BASE_VERTEX: 1,
        BASE_INSTANCE: 1,
        DRAW_INDEX: 1,
        VIEW: 1,
    }
}

/// Four words, which move as one.
pub type Row = [f32; 4];
pub const ROW_WORDS: u32 = 4;

/// A shaded vertex is a row for its position, then the values that are interpolated, and perhaps a row of extras.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct VertexLayout {
    pub varying_rows: u32,
    /// Where the clip distances start and end among the words of those rows.
    pub clip_distances: [usize; 2],
    pub has_extras: bool,
}

impl VertexLayout {
    /// Among the extras.
    pub const POINT_SIZE: u32 = 0;
    /// A bit for each cull distance that is negative.
    pub const CULLED: u32 = 1;

    pub fn rows(self) -> u32 {
        1 + self.varying_rows + u32::from(self.has_extras)
    }
}

record! {
    /// The start of a fragment kernel's list.
    fragment_list {
        /// Of the quads.
        END: 1,
        /// Where the thread's tile starts.
        TILE: 1,
        /// The tile's first pixel.
        CORNER: 2,
        VIEW: 1,
        /// The least and the greatest that a fragment's depth is clamped to.
        DEPTH_RANGE: 2,
        DEPTH_BOUNDS: 2,
        BLEND_CONSTANTS: 4,
        /// The compare mask, the write mask and the reference: for front faces, then for back faces.
        STENCIL: 6,
    }
}

/// The quads of 2x2 pixels in that list. The kernel takes a few at each step, and gives a lane to each pixel.
///
/// A quad is two words. The first has these fields, and the second a bit for each of its pixels that is covered. With
/// several samples it has four such bits for each, unless the shader runs for each sample.
pub mod quad {
    use std::ops::Range;

    pub const FIRST: u32 = 32;
    pub const WORDS: u32 = 2;
    /// In one list.
    pub const MOST: u32 = 4096;

    /// Which of the tile's blocks it lies in. Its lanes say where in the block.
    pub const BLOCK: Range<u32> = 0..8;
    /// Under sample shading.
    pub const SAMPLE: Range<u32> = 8..11;
    /// The row at which its triangle's record starts.
    pub const RECORD: Range<u32> = 16..29;
}

/// Where the triangles' records start in that list, and how many rows a quad can name.
pub const RECORDS: u32 = quad::FIRST + quad::MOST * quad::WORDS;
pub const RECORD_ROWS: u32 = 1 << (quad::RECORD.end - quad::RECORD.start);

record! {
    /// The start of a triangle's record. For each row of varyings three rows follow: the provoking vertex's own, and
    /// how the other two differ from it.
    triangle {
        ORIGIN: 2,
        PRIMITIVE_ID: 1,
        IS_FRONT: 1,
        /// Each [`Plane`](super::Plane)'s value at the origin, and its steps along x and y.
        AT_ORIGIN: 4,
        ACROSS: 4,
        DOWN: 4,
        /// Of the second and the third vertex, and two spare words.
        WS: 4,
    }
}

/// What is linear on the screen.
#[derive(Clone, Copy)]
pub enum Plane {
    Depth,
    InverseW,
    /// The second vertex's weight over w, and the third's. For a point, `PointCoord` over w.
    SecondWeight,
    ThirdWeight,
}

/// In pixels.
pub const TILE_SIDE: i32 = 64;
pub const BLOCK_SIDE: i32 = 4;
/// One for each pixel of a block.
pub const LANES: u32 = 16;
const TILE_PIXELS: u32 = (TILE_SIDE * TILE_SIDE) as u32;
/// A tile's blocks are numbered along its rows.
pub const BLOCKS_ACROSS: u32 = (TILE_SIDE / BLOCK_SIDE) as u32;
pub const TILE_BLOCKS: u32 = BLOCKS_ACROSS * BLOCKS_ACROSS;
/// A fragment kernel's workgroup has the lanes of one, two or this many blocks.
pub const MOST_BLOCKS_AT_ONCE: u32 = 4;
/// The invocations in a vertex kernel's workgroup.
pub const VERTEX_GROUP: u32 = 64;

/// Lanes go by quads of 2x2, as derivatives need:
///
/// ```text
///  0  1  4  5
///  2  3  6  7
///  8  9 12 13
/// 10 11 14 15
/// ```
pub const fn pixel_of_lane(lane: u32) -> [u32; 2] {
    [lane & 1 | lane >> 1 & 2, lane >> 1 & 1 | lane >> 2 & 2]
}

/// Vulkan's standard locations, in sixteenths of a pixel.
pub fn sample_positions(samples: u32) -> &'static [[u8; 2]] {
    match samples {
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        _ => &[[8, 8]],
    }
}

/// The bits of a word that hold a depth. Depths are not negative, so even floats compare as these integers do.
pub fn depth_mask(format: Format) -> u32 {
    format.channels()[0].map_or(0, |channel| u32::MAX >> (32 - channel.bits.min(31)))
}

/// What a thread's tile holds: a counter of passed samples for each lane, then a plane for each attachment.
///
/// A plane goes by block, sample, word of the texel and lane, so that a block moves as one vector and a quad as a row.
/// A word that is narrower than 32 bits is widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileLayout {
    pub samples: u32,
    /// The colours, then depth and stencil.
    pub formats: [Option<Format>; TileLayout::PLANES],
    /// Of each plane, and then the end.
    starts: [u32; TileLayout::PLANES + 1],
}

impl TileLayout {
    pub const DEPTH: usize = MAX_COLOR_ATTACHMENTS;
    pub const STENCIL: usize = Self::DEPTH + 1;
    pub const PLANES: usize = Self::STENCIL + 1;

    pub fn new(samples: u32, formats: [Option<Format>; Self::PLANES]) -> Self {
        let mut starts = [MOST_BLOCKS_AT_ONCE * LANES; _];
        for (plane, format) in formats.iter().enumerate() {
            starts[plane + 1] = starts[plane] + format.map_or(0, Format::word_count) * samples * TILE_PIXELS;
        }
        Self { samples, formats, starts }
    }

    #[inline]
    pub fn plane_start(&self, plane: usize) -> u32 {
        self.starts[plane]
    }

    #[inline]
    pub fn plane<'a>(&self, tile: Span<'a>, plane: usize) -> Span<'a> {
        let [start, end] = [plane, plane + 1].map(|it| 4 * u64::from(self.plane_start(it)));
        tile.slice(start, end - start)
    }

    pub fn words(&self) -> u32 {
        self.plane_start(Self::PLANES)
    }
}
