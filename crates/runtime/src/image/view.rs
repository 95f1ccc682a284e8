//! Images as shaders see them.

use std::ops::{ControlFlow, Range};

use spirkit_ir::scalar::{Alu, Bits, Num, Prim};
use spirkit_ir::{ImageOpKind, ImageOperand, ImageType, Scalar};
use spirkit_spirv::Dim;

use super::access::Dimensions;
use super::{Format, ImageAccess, ImageAlu, ImageLayout, Sampler, TexelAddress};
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

impl ImageView {
    /// Does one image instruction outside any shader. Operands and results are 32-bit words. The error names what is
    /// not supported.
    pub fn access(
        &self,
        kind: ImageOpKind,
        image: ImageType,
        sampler: Option<Sampler>,
        operands: &[(ImageOperand, Scalar, &[u32])],
    ) -> Result<[u32; 4], &'static str> {
        let result = match kind {
            ImageOpKind::QuerySize | ImageOpKind::QueryLevels | ImageOpKind::QuerySamples => Scalar::U32,
            ImageOpKind::QueryLod => Scalar::F32,
            _ => image.scalar,
        };
        let cube = image.dim == Dim::Cube;
        let ImageType { arrayed, multisampled, .. } = image;
        let axes = if cube { 2 } else { image.dimensions().into() };
        let shapes: Vec<_> =
            operands.iter().map(|&(operand, scalar, words)| (operand, (scalar, words.len()))).collect();
        let access =
            ImageAccess::from_parts(kind, Dimensions { axes, cube, arrayed, multisampled }, &shapes, (result, 4))?;
        let values: Vec<u64> = operands.iter().flat_map(|it| it.2).map(|&word| word.into()).collect();
        let found = access.expand(&mut Lane(self), self.key, sampler, &values);
        Ok(std::array::from_fn(|at| found[at] as u32))
    }
}

/// Evaluates an expansion for one invocation.
pub(super) struct Lane<'a>(pub &'a ImageView);

impl Alu for Lane<'_> {
    type Value = u64;

    fn constant(&mut self, _: Num, bits: u64) -> u64 {
        bits
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[u64]) -> u64 {
        Bits.apply(op, ty, args)
    }
}

fn byte(at: TexelAddress<u64>) -> u64 {
    at.index * u64::from(at.stride) + u64::from(at.offset)
}

impl ImageAlu for Lane<'_> {
    fn field(&mut self, word: u32) -> u64 {
        self.0.record().0[word as usize].into()
    }

    fn indexed_field(&mut self, first: u32, index: u64) -> u64 {
        self.field(first + index as u32)
    }

    fn load(&mut self, ty: Num, at: TexelAddress<u64>) -> u64 {
        if at.in_bounds == 0 { 0 } else { self.0.span().load(byte(at), ty.bits() as usize / 8).unwrap_or(0) }
    }

    fn close_turn(&mut self, goes_on: u64, state: &[u64]) -> ControlFlow<Vec<u64>> {
        if goes_on == 0 { ControlFlow::Break(state.to_vec()) } else { ControlFlow::Continue(()) }
    }

    fn store(&mut self, ty: Num, at: TexelAddress<u64>, value: u64) {
        if at.in_bounds != 0 {
            self.0.span().store(byte(at), ty.bits() as usize / 8, value);
        }
    }
}
