//! Images and samplers.

mod access;
mod operands;
mod queries;
mod types;

use spirkit_spirv::{Dim, ImageFormat, Op};

use super::signature::{Rule::*, Signature, signature};
use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

fn signature(op: Op) -> Option<Signature> {
    Some(match op {
        Op::SampledImage => signature!(Type(Op::TypeSampledImage); Type(Op::TypeImage), Type(Op::TypeSampler)),
        Op::Image => signature!(Type(Op::TypeImage); Type(Op::TypeSampledImage)),
        Op::ImageQuerySizeLod | Op::ImageQuerySize => signature!(Is(INTS); Type(Op::TypeImage), Is(I32)),
        Op::ImageQueryFormat | Op::ImageQueryOrder | Op::ImageQueryLevels | Op::ImageQuerySamples => {
            signature!(Is(INT); Type(Op::TypeImage))
        }
        Op::ImageQueryLod => signature!(Is(FLOAT.vector(2)); Type(Op::TypeSampledImage)),
        Op::ImageSparseTexelsResident => signature!(Is(BOOL); Is(INT)),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::TypeImage => types::image,
        Op::TypeSampledImage => types::sampled_image,
        Op::SampledImage => types::combine,
        Op::Image => |s| s.result_has_type(s.ty(0).element(), "the sampled image's image type"),
        Op::ImageTexelPointer | Op::UntypedImageTexelPointerEXT => access::texel_pointer,
        Op::ImageQuerySizeLod | Op::ImageQuerySize => queries::size,
        Op::ImageQueryLevels | Op::ImageQuerySamples => queries::count,
        Op::ImageQueryLod => queries::level_of_detail,
        Op::ImageSampleWeightedQCOM => |s| queries::filter_texture(s, 2, spirkit_spirv::Decoration::WeightTextureQCOM),
        op if op.name().starts_with("OpImageBlockMatch") => queries::block_match,
        op if access::Access::of(op).is_some() => access::access,
        _ => return None,
    })
}

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy)]
struct Image<'a> {
    ty: Ty<'a>,
    sampled_type: Ty<'a>,
    dim: Dim,
    depth: u32,
    arrayed: u32,
    multisampled: u32,
    sampled: u32,
    format: ImageFormat,
}

impl<'a> Image<'a> {
    fn of(cx: &'a Context<'a>, ty: Ty<'a>) -> Option<Self> {
        let def = ty.def().filter(|def| def.op() == Op::TypeImage)?;
        let [depth, arrayed, multisampled, sampled] = [2, 3, 4, 5].map(|n| def.literal(n));
        Some(Self {
            ty,
            sampled_type: cx.ty(def.id(0)),
            dim: def.value(1),
            depth,
            arrayed,
            multisampled,
            sampled,
            format: def.value(6),
        })
    }

    /// The image of operand `n`, which is of a type that `op` declares.
    fn operand(s: &Site<'a>, n: usize, op: Op) -> Check<Self> {
        let ty = s.ty(n);
        match Self::of(s.cx, if op == Op::TypeSampledImage { ty.element() } else { ty }) {
            Some(image) if ty.op == op => Ok(image),
            _ => Err(s.wrong(n, format_args!("an {op}"))),
        }
    }

    /// The coordinates that pick a place in one layer.
    fn plane_size(&self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D | Dim::Cube => 3,
            _ => 2,
        }
    }

    fn has_levels(&self) -> bool {
        matches!(self.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::Cube)
    }

    /// Demands something of the image: "the image of OpImageRead must `demand`".
    fn must(&self, s: &Site<'_>, holds: bool, demand: impl std::fmt::Display) -> Check {
        ensure!(holds, "the image of {} must {demand}", s.op; see(self.ty.def(), "its type"));
        Ok(())
    }
}
