//! The memory through which the rasteriser and its kernels talk. Everything is counted in 32-bit words.
//!
//! There are three buffers. Each thread has a *list* and a *tile* of its own, and a kernel learns its thread from
//! `WorkgroupId.y`. The shaded *vertices* are shared.

use spirkit_ir::Binding;
use spirkit_runtime::image::Format;

use crate::state::MAX_COLOR_ATTACHMENTS;

/// In a set that no program can name.
const fn own(binding: u32) -> Binding {
    Binding { set: u32::MAX, binding }
}

pub const LISTS: Binding = own(0);
pub const TILES: Binding = own(1);
pub const VERTICES: Binding = own(2);

pub const fn vertex_buffer(number: u32) -> Binding {
    own(number.saturating_add(3))
}

/// Of one thread's list.
pub const LIST_WORDS: u32 = 1 << 14;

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
    /// The start of a vertex kernel's list. Then comes each vertex's index, and after those each one's instance.
    vertex_list {
        COUNT: 1,
        /// Where in the vertex buffer the first one goes.
        OUTPUT: 1,
        BASE_VERTEX: 1,
        BASE_INSTANCE: 1,
        DRAW_INDEX: 1,
        VIEW: 1,
    }
}

record! {
    /// The start of a shaded vertex. The values that are interpolated follow.
    vertex {
        POSITION: 4,
        POINT_SIZE: 1,
        /// A bit for each cull distance that is negative.
        CULLED: 1,
    }
}

record! {
    /// The start of a fragment kernel's list. Triangles follow, each with its blocks.
    fragment_list {
        /// Of the list.
        END: 1,
        /// Where the thread's tile starts.
        TILE: 1,
        VIEW: 1,
        /// The least and the greatest that a fragment's depth is clamped to.
        DEPTH_RANGE: 2,
        DEPTH_BOUNDS: 2,
        BLEND_CONSTANTS: 4,
    }
}

record! {
    /// A plane is its value at `ORIGIN`, and its steps along x and y.
    triangle {
        /// Of its blocks.
        END: 1,
        /// Where the primitive's vertices start, the provoking one first.
        VERTICES: 3,
        ORIGIN: 2,
        DEPTH_PLANE: 3,
        /// Of 1/w.
        INVERSE_W_PLANE: 3,
        /// Of the second vertex's weight over w, and of the third's. For a point, of `PointCoord` over w.
        WEIGHT_PLANES: 6,
        PRIMITIVE_ID: 1,
        IS_FRONT: 1,
        /// The compare mask, the write mask and the reference.
        STENCIL: 3,
    }
}

/// A block is a word of `x | y << Y_SHIFT | sample << SAMPLE_SHIFT`, then a mask of lanes for each sample that it has:
/// all of them, or under sample shading the one that is named.
pub const Y_SHIFT: u32 = 14;
pub const SAMPLE_SHIFT: u32 = 28;

/// In pixels.
pub const TILE_SIDE: i32 = 64;
pub const BLOCK_SIDE: i32 = 4;
/// One for each pixel of a block. They are a fragment kernel's workgroup.
pub const LANES: u32 = 16;
pub const TILE_PIXELS: u32 = (TILE_SIDE * TILE_SIDE) as u32;
/// The invocations in a vertex kernel's workgroup.
pub const VERTEX_GROUP: u32 = 32;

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

/// What a thread's tile holds: a counter of passed samples for each lane, then a plane for each attachment.
///
/// A plane goes by block, sample, word of the texel and lane, so that a kernel moves whole vectors. A word that is
/// narrower than 32 bits is widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileLayout {
    pub samples: u32,
    /// The colours, then depth and stencil.
    pub formats: [Option<Format>; TileLayout::PLANES],
}

impl TileLayout {
    pub const DEPTH: usize = MAX_COLOR_ATTACHMENTS;
    pub const STENCIL: usize = Self::DEPTH + 1;
    pub const PLANES: usize = Self::STENCIL + 1;

    pub fn plane_start(&self, plane: usize) -> u32 {
        let earlier: u32 = self.formats[..plane].iter().flatten().map(|format| format.word_count()).sum();
        LANES + earlier * self.samples * TILE_PIXELS
    }

    pub fn words(&self) -> u32 {
        self.plane_start(Self::PLANES)
    }
}
