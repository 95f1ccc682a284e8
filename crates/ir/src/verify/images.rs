//! The operands of image instructions.
//!
//! All but a texel are 32 bits wide. A coordinate may have more components than the image needs, never fewer; every
//! other operand and result has exactly its size, except that a texel that is read or written has from one to four.

use spirkit_spirv::Dim;

use super::computations::Signless;
use super::effects::Signature;
use crate::scalar::Num;
use crate::{ImageOp, ImageOpKind, ImageOperand, ImageType, Space, Type, TypeId};

impl ImageType {
    /// How many coordinates place a texel within one layer: three for a cube's direction.
    pub fn dimensions(&self) -> u8 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }

    /// How many components of a coordinate this kind of instruction reads.
    pub fn coordinate_count(&self, kind: ImageOpKind) -> u8 {
        let layer = u8::from(self.arrayed);
        self.dimensions()
            + match kind {
                ImageOpKind::Sample { projective } => layer + u8::from(projective),
                ImageOpKind::Gather => layer,
                ImageOpKind::QueryLod => 0,
                // An integer coordinate counts a cube's faces and layers together.
                _ if self.dim == Dim::Cube => 0,
                _ => layer,
            }
    }

    /// How many components its size has.
    pub fn size_count(&self) -> u8 {
        self.dimensions() - u8::from(self.dim == Dim::Cube) + u8::from(self.arrayed)
    }
}

impl Signature<'_> {
    pub fn image_fits(self, op: &ImageOp) -> Option<bool> {
        let (&handle, values) = self.args.split_first()?;
        let needs_sampler = matches!(op.kind, ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::QueryLod);
        let image = match &self.shader.types[handle] {
            Type::SampledImage(image) if needs_sampler => image,
            Type::Image(image) if !needs_sampler => image,
            _ => return None,
        };
        let fits = |(&operand, &value)| self.operand_fits(op.kind, image, operand, value) == Some(true);
        Some(
            values.len() == op.operands.len()
                && takes(op.kind, image)
                && has_right_operands(op, image)
                && op.operands.iter().zip(values).all(fits)
                && self.image_result_fits(op, image)?,
        )
    }

    fn operand_fits(self, kind: ImageOpKind, image: &ImageType, operand: ImageOperand, ty: TypeId) -> Option<bool> {
        use ImageOperand::*;
        if operand == Offsets {
            let Type::Array { element, length: 4, .. } = self.shader.types[ty] else { return None };
            return Some(self.signless(element)? == Signless::vector(Num::I32, 2));
        }
        let given = self.signless(ty)?;
        let is_sampled = matches!(kind, ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::QueryLod);
        let position = if is_sampled { Num::F32 } else { Num::I32 };
        Some(match operand {
            Coordinate => given.num == position && given.size()? >= image.coordinate_count(kind),
            Texel => given.num == image.scalar.num() && given.size().is_some(),
            Lod => given == Signless::vector(position, 1),
            DepthReference | Bias | MinLod => given == Signless::vector(Num::F32, 1),
            Component | Sample => given == Signless::vector(Num::I32, 1),
            GradX | GradY => given == Signless::vector(Num::F32, image.dimensions()),
            Offset | Offsets => given == Signless::vector(Num::I32, image.dimensions()),
        })
    }

    fn image_result_fits(self, op: &ImageOp, image: &ImageType) -> Option<bool> {
        let texel = |size| Signless::vector(image.scalar.num(), size);
        Some(match op.kind {
            ImageOpKind::Write => self.result.is_none(),
            ImageOpKind::TexelPointer => {
                let (space, layout) = self.shader.pointee(self.result?)?;
                space == Space::Image && self.signless(self.shader.layouts[layout].ty)? == texel(1)
            }
            ImageOpKind::Sample { .. } if op.operands.contains(&ImageOperand::DepthReference) => {
                self.signless_result()? == texel(1)
            }
            ImageOpKind::Sample { .. } | ImageOpKind::Gather | ImageOpKind::Fetch => {
                self.signless_result()? == texel(4)
            }
            ImageOpKind::Read => self.signless_result()? == texel(self.signless_result()?.size()?),
            ImageOpKind::QuerySize => self.signless_result()? == Signless::vector(Num::I32, image.size_count()),
            ImageOpKind::QueryLevels | ImageOpKind::QuerySamples => {
                self.signless_result()? == Signless::vector(Num::I32, 1)
            }
            ImageOpKind::QueryLod => self.signless_result()? == Signless::vector(Num::F32, 2),
        })
    }
}

fn takes(kind: ImageOpKind, image: &ImageType) -> bool {
    let can_be_sampled = !image.storage && !image.multisampled && !matches!(image.dim, Dim::Buffer | Dim::SubpassData);
    let is_possible = match image.dim {
        Dim::Dim2D | Dim::SubpassData => true,
        Dim::Dim1D | Dim::Cube => !image.multisampled,
        Dim::Dim3D | Dim::Rect | Dim::Buffer => !image.multisampled && !image.arrayed,
        _ => false,
    };
    is_possible
        && match kind {
            ImageOpKind::Sample { projective: true } => can_be_sampled && !image.arrayed && image.dim != Dim::Cube,
            ImageOpKind::Sample { .. } | ImageOpKind::QueryLod => can_be_sampled,
            ImageOpKind::Gather => can_be_sampled && matches!(image.dim, Dim::Dim2D | Dim::Cube | Dim::Rect),
            ImageOpKind::Fetch => !image.storage && image.dim != Dim::Cube,
            ImageOpKind::Read | ImageOpKind::Write | ImageOpKind::TexelPointer => image.storage,
            ImageOpKind::QuerySize | ImageOpKind::QueryLevels | ImageOpKind::QuerySamples => true,
        }
}

fn has_right_operands(op: &ImageOp, image: &ImageType) -> bool {
    use ImageOperand::*;
    let (required, optional): (&[_], &[_]) = match op.kind {
        ImageOpKind::Sample { .. } => (&[Coordinate], &[DepthReference, Bias, Lod, GradX, GradY, Offset, MinLod]),
        ImageOpKind::Gather => (&[Coordinate], &[Component, DepthReference, Bias, Lod, Offset, Offsets]),
        ImageOpKind::Fetch | ImageOpKind::Read => (&[Coordinate], &[Lod, Offset, Sample]),
        ImageOpKind::Write => (&[Coordinate, Texel], &[Lod, Sample]),
        ImageOpKind::TexelPointer => (&[Coordinate], &[Sample]),
        ImageOpKind::QuerySize => (&[], &[Lod]),
        ImageOpKind::QueryLevels | ImageOpKind::QuerySamples => (&[], &[]),
        ImageOpKind::QueryLod => (&[Coordinate], &[GradX, GradY]),
    };
    let has = |operand| op.operands.contains(&operand);
    let count = |operands: &[ImageOperand]| operands.iter().filter(|&&operand| has(operand)).count();
    count(required) == required.len()
        && count(optional) == op.operands.len() - required.len()
        && has(GradX) == has(GradY)
        && !(has(Lod) && (has(Bias) || has(GradX)))
        && count(&[Offset, Offsets]) <= usize::from(image.dim != Dim::Cube)
        && (op.kind != ImageOpKind::Gather || has(Component) != has(DepthReference))
        && has(Sample) == (image.multisampled && optional.contains(&Sample))
}
