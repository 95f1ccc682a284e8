//! Images and the instructions on them.

use spirkit_spirv::{Dim, ImageFormat};

use crate::{MemoryAccess, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    /// What a texel's components are read as.
    pub scalar: Scalar,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub depth: bool,
    /// Read and written without a sampler.
    pub storage: bool,
    pub format: ImageFormat,
}

/// The instruction's first operand is the image or sampled image; `operands` says what each further one is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ImageOp {
    pub kind: ImageOpKind,
    pub operands: Vec<ImageOperand>,
    pub access: MemoryAccess,
    /// `SignExtend` (true) or `ZeroExtend` (false), where the instruction overrides the image's type.
    pub signed: Option<bool>,
}

impl ImageOp {
    /// Where an operand stands among the instruction's arguments.
    pub fn position(&self, operand: ImageOperand) -> Option<usize> {
        self.operands.iter().position(|&found| found == operand).map(|at| at + 1)
    }

    /// Whether its level of detail comes from the derivatives of its coordinate.
    pub fn has_implicit_level(&self) -> bool {
        let is_explicit = [ImageOperand::Lod, ImageOperand::GradX].iter().any(|it| self.operands.contains(it));
        matches!(self.kind, ImageOpKind::Sample { .. } | ImageOpKind::QueryLod) && !is_explicit
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOpKind {
    /// With neither `Lod` nor gradients, the level is implicit. Only `prepare` puts gradients beside a bias, or on
    /// `QueryLod`.
    Sample {
        projective: bool,
    },
    Gather,
    /// From a sampled image, by integer coordinates.
    Fetch,
    Read,
    Write,
    /// Gives a pointer into [`Space::Image`](crate::Space::Image).
    TexelPointer,
    QuerySize,
    QueryLevels,
    QuerySamples,
    QueryLod,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageOperand {
    Coordinate,
    /// The value to write.
    Texel,
    DepthReference,
    /// The component to gather.
    Component,
    Bias,
    Lod,
    GradX,
    GradY,
    /// Constant or not.
    Offset,
    /// An array of four, to gather.
    Offsets,
    Sample,
    MinLod,
}
