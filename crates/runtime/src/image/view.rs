//! Images as shaders see them.

use std::ops::Range;

use super::{Format, ImageLayout};
use crate::{BufferRange, Span};

/// Where a component of a view comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Swizzle {
    R,
    G,
    B,
    A,
    Zero,
    One,
}

impl Swizzle {
    pub const IDENTITY: [Swizzle; 4] = [Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];
}

/// What of a view is static for an expansion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageKey {
    /// `None` for a null descriptor or an empty view.
    pub(super) format: Option<Format>,
    pub(super) swizzle: [Swizzle; 4],
    pub(super) mipmapped: bool,
}

impl ImageKey {
    pub const NULL: Self = Self { format: None, swizzle: Swizzle::IDENTITY, mipmapped: false };

    pub fn format(&self) -> Option<Format> {
        self.format
    }
}

/// What of a view is read at run time, through [`ImageAlu::field`](super::ImageAlu::field).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct ImageRecord(pub [u32; ImageRecord::WORDS]);

impl ImageRecord {
    /// The width, height and depth of the view's first level.
    pub(super) const EXTENT: u32 = 0;
    pub(super) const LAYERS: u32 = 3;
    pub(super) const LEVELS: u32 = 4;
    pub(super) const SAMPLES: u32 = 5;
    /// For each level, the index of the first texel of the view's first layer. That of the first level is zero.
    pub(super) const LEVEL_STARTS: u32 = 6;

    pub const WORDS: usize = (Self::LEVEL_STARTS + ImageLayout::MAX_LEVELS) as usize;
    pub const NULL: Self = Self([0; Self::WORDS]);
}

/// The levels and layers that a view shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subresources {
    pub levels: Range<u32>,
    pub layers: Range<u32>,
}

/// Some levels and layers of an image, or a texel buffer. Whether it is a cube or an array is the shader's to say.
#[derive(Clone, Debug)]
pub struct ImageView {
    /// From the view's first texel to the image's last.
    range: BufferRange,
    key: ImageKey,
    record: ImageRecord,
}

impl ImageView {
    /// All of an image. `None` if `range` is too short for it.
    pub fn whole(range: &BufferRange, layout: &ImageLayout) -> Option<Self> {
        Self::new(range, layout, Subresources { levels: 0..layout.levels, layers: 0..layout.layers }, Swizzle::IDENTITY)
    }

    /// As many whole texels as `range` holds.
    pub fn texel_buffer(range: &BufferRange, format: Format) -> Self {
        let texels = range.span().len() / u64::from(format.size());
        Self::whole(range, &ImageLayout::new(format, [texels as u32, 1, 1])).expect("the texels were counted to fit")
    }

    /// `None` if `range` is too short for the image, or the image lacks those levels or layers.
    pub fn new(range: &BufferRange, layout: &ImageLayout, part: Subresources, swizzle: [Swizzle; 4]) -> Option<Self> {
        let Subresources { levels, layers } = part;
        let within = |part: &Range<u32>, count| !part.is_empty() && part.end <= count;
        let fits = layout.levels <= ImageLayout::MAX_LEVELS && layout.size() <= range.span().len();
        if !(fits && within(&levels, layout.levels) && within(&layers, layout.layers)) {
            return None;
        }
        let start = layout.offset(levels.start, layers.start);
        let mut record = ImageRecord::NULL;
        let mut set = |word: u32, value| record.0[word as usize] = value;
        for (axis, size) in (0..).zip(layout.level_extent(levels.start)) {
            set(ImageRecord::EXTENT + axis, size);
        }
        set(ImageRecord::LAYERS, layers.len() as u32);
        set(ImageRecord::LEVELS, levels.len() as u32);
        set(ImageRecord::SAMPLES, layout.samples);
        for (word, level) in (ImageRecord::LEVEL_STARTS..).zip(levels.clone()) {
            set(word, ((layout.offset(level, layers.start) - start) / u64::from(layout.format.size())) as u32);
        }
        let format = if layout.size() > 0 { Some(layout.format) } else { None };
        let key = ImageKey { format, swizzle, mipmapped: levels.len() > 1 };
        Some(Self { range: range.slice(start, layout.size() - start), key, record })
    }

    /// The same view of a copy of its [`Self::range`].
    pub fn moved_to(&self, range: BufferRange) -> Self {
        Self { range, key: self.key, record: self.record }
    }

    pub fn range(&self) -> &BufferRange {
        &self.range
    }

    /// The bytes that a [`TexelAddress`](super::TexelAddress) counts from.
    pub fn span(&self) -> Span<'_> {
        self.range.span()
    }

    pub fn key(&self) -> ImageKey {
        self.key
    }

    pub fn record(&self) -> &ImageRecord {
        &self.record
    }

    pub fn swizzle(&self) -> [Swizzle; 4] {
        self.key.swizzle
    }

    /// The shape of an image that holds just what the view shows. `None` if that is nothing.
    pub fn layout(&self) -> Option<ImageLayout> {
        let word = |word: u32| self.record.0[word as usize];
        Some(ImageLayout {
            format: self.key.format?,
            extent: [0, 1, 2].map(|axis| word(ImageRecord::EXTENT + axis)),
            layers: word(ImageRecord::LAYERS),
            levels: word(ImageRecord::LEVELS),
            samples: word(ImageRecord::SAMPLES),
        })
    }

    /// The bytes of each level, all of the view's layers together.
    pub fn levels(&self) -> impl Iterator<Item = Span<'_>> {
        self.layout().into_iter().flat_map(move |layout| {
            (0..layout.levels).map(move |level| {
                let start = self.record.0[(ImageRecord::LEVEL_STARTS + level) as usize] * layout.format.size();
                self.span().slice(start.into(), layout.pitches(level)[3] * u64::from(layout.layers))
            })
        })
    }
}
