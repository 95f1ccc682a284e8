//! Image instructions.

use spirkit_spirv::{self as spirv, ImageOperands, Inst};

use super::body::{Body, Values};
use crate::error::{Result, malformed, unsupported};
use crate::{GraphicsOp, ImageOp, ImageOpKind, ImageOperand, MemoryAccess, Op, Pure, Scalar, ScalarKind, Type, Value};

impl<'m> Body<'_, 'm> {
    pub fn lift_image(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        match inst.op() {
            spirv::Op::SampledImage => return self.plain(inst, Op::CombineSampler, 0),
            spirv::Op::Image => return self.plain(inst, Op::ImageOf, 0),
            _ => {}
        }
        let dense = dense_form(inst.op());
        let (kind, fixed) = form(dense.unwrap_or(inst.op())).ok_or_else(|| unsupported(inst.op()))?;
        let mut image = self.operand(inst, 0)?;
        if kind == ImageOpKind::TexelPointer && self.pointee(image).is_ok() {
            image = self.load(image, MemoryAccess::default())?;
        }
        let mut op = ImageOp { kind, operands: Vec::new(), access: MemoryAccess::default(), signed: None };
        let mut positions: Vec<_> = fixed.iter().copied().zip(1..).collect();
        self.optional_operands(inst, &mut op, &mut positions)?;
        op.access = self.qualifiers_of(image).apply(op.access);
        if kind == ImageOpKind::TexelPointer && matches!(self.type_of(image), Type::Image(ty) if !ty.multisampled) {
            positions.retain(|&(operand, _)| operand != ImageOperand::Sample);
        }
        let mut args: Values = [image].into_iter().collect();
        for (operand, position) in positions {
            let value = self.operand(inst, position)?;
            args.push(if operand == ImageOperand::Texel { value } else { self.widen(value) });
            op.operands.push(operand);
        }
        match dense {
            Some(_) => self.with_residency(inst, op, &args).map(Some),
            None => self.declared(inst, Op::Image(op), &args),
        }
    }

    fn with_residency(&mut self, inst: Inst<'m>, op: ImageOp, args: &[Value]) -> Result<Value> {
        let pair = self.lifter.value_type(inst)?;
        let [Some(code), Some(texel)] = [0, 1].map(|member| self.lifter.shader.types.intern_part(pair, member)) else {
            return Err(malformed("a sparse image instruction gives a struct of a code and a texel"));
        };
        let texel = self.emit(Op::Image(op), args, texel);
        let code = self.emit(Op::Graphics(GraphicsOp::ResidencyCode), &[texel], code);
        Ok(self.emit(Op::Construct, &[code, texel], pair))
    }

    /// Reads the mask that follows the operands in `positions`, and adds those that it announces.
    fn optional_operands(
        &mut self,
        inst: Inst<'m>,
        op: &mut ImageOp,
        positions: &mut Vec<(ImageOperand, usize)>,
    ) -> Result {
        let mut next = positions.len() + 2;
        for bit in inst.value::<ImageOperands>(next - 1).bits() {
            let operands: &[ImageOperand] = match bit {
                ImageOperands::Bias => &[ImageOperand::Bias],
                ImageOperands::Lod => &[ImageOperand::Lod],
                ImageOperands::Grad => &[ImageOperand::GradX, ImageOperand::GradY],
                ImageOperands::ConstOffset | ImageOperands::Offset => &[ImageOperand::Offset],
                ImageOperands::ConstOffsets | ImageOperands::Offsets => &[ImageOperand::Offsets],
                ImageOperands::Sample => &[ImageOperand::Sample],
                ImageOperands::MinLod => &[ImageOperand::MinLod],
                _ => &[],
            };
            match bit {
                ImageOperands::MakeTexelAvailable | ImageOperands::MakeTexelVisible => {
                    op.access.coherent = Some(self.lifter.scope(inst.id(next))?);
                }
                ImageOperands::NonPrivateTexel => op.access.non_private = true,
                ImageOperands::VolatileTexel => op.access.volatile = true,
                ImageOperands::SignExtend => op.signed = Some(true),
                ImageOperands::ZeroExtend => op.signed = Some(false),
                _ => {}
            }
            positions.extend(operands.iter().copied().zip(next..));
            next += bit.info().map_or(0, |info| info.parameters().len());
        }
        Ok(())
    }

    /// Coordinates, levels and the like are 32 bits wide in the IR.
    fn widen(&mut self, value: Value) -> Value {
        match self.type_of(value).components() {
            Some((Scalar { bits: 1 | 32, .. }, _)) | None => value,
            Some((Scalar { kind, .. }, _)) => {
                let op = match kind {
                    ScalarKind::Float => Pure::FConvert,
                    ScalarKind::Signed => Pure::SConvert,
                    _ => Pure::UConvert,
                };
                self.resize(value, Scalar { kind, bits: 32 }, op)
            }
        }
    }
}

/// For an instruction on a sparse image, the one that gives its texel alone.
fn dense_form(op: spirv::Op) -> Option<spirv::Op> {
    use spirv::Op as S;
    Some(match op {
        S::ImageSparseSampleImplicitLod | S::ImageSparseSampleExplicitLod => S::ImageSampleExplicitLod,
        S::ImageSparseSampleDrefImplicitLod | S::ImageSparseSampleDrefExplicitLod => S::ImageSampleDrefExplicitLod,
        S::ImageSparseGather => S::ImageGather,
        S::ImageSparseDrefGather => S::ImageDrefGather,
        S::ImageSparseFetch => S::ImageFetch,
        S::ImageSparseRead => S::ImageRead,
        _ => return None,
    })
}

/// An instruction's kind, and the operands that it always has after the image.
fn form(op: spirv::Op) -> Option<(ImageOpKind, &'static [ImageOperand])> {
    use ImageOperand::{Component, Coordinate, DepthReference, Lod, Sample, Texel};
    use spirv::Op as S;
    let (plain, projective) = (ImageOpKind::Sample { projective: false }, ImageOpKind::Sample { projective: true });
    Some(match op {
        S::ImageSampleImplicitLod | S::ImageSampleExplicitLod => (plain, &[Coordinate]),
        S::ImageSampleDrefImplicitLod | S::ImageSampleDrefExplicitLod => (plain, &[Coordinate, DepthReference]),
        S::ImageSampleProjImplicitLod | S::ImageSampleProjExplicitLod => (projective, &[Coordinate]),
        S::ImageSampleProjDrefImplicitLod | S::ImageSampleProjDrefExplicitLod => {
            (projective, &[Coordinate, DepthReference])
        }
        S::ImageGather => (ImageOpKind::Gather, &[Coordinate, Component]),
        S::ImageDrefGather => (ImageOpKind::Gather, &[Coordinate, DepthReference]),
        S::ImageFetch => (ImageOpKind::Fetch, &[Coordinate]),
        S::ImageRead => (ImageOpKind::Read, &[Coordinate]),
        S::ImageWrite => (ImageOpKind::Write, &[Coordinate, Texel]),
        S::ImageTexelPointer => (ImageOpKind::TexelPointer, &[Coordinate, Sample]),
        S::ImageQuerySize => (ImageOpKind::QuerySize, &[]),
        S::ImageQuerySizeLod => (ImageOpKind::QuerySize, &[Lod]),
        S::ImageQueryLevels => (ImageOpKind::QueryLevels, &[]),
        S::ImageQuerySamples => (ImageOpKind::QuerySamples, &[]),
        S::ImageQueryLod => (ImageOpKind::QueryLod, &[Coordinate]),
        _ => return None,
    })
}
