//! The optional operands of image instructions.

use spirkit_spirv::{Capability, Dim, ImageOperands as Mask, Op};

use super::access::Kind;
use super::{Image, types};
use crate::instructions::Site;
use crate::model::*;
use crate::report::Check;

pub fn check(s: &Site<'_>, kind: Kind, image: &Image<'_>, mask_at: usize) -> Check {
    let mask: Mask = s.value(mask_at);
    ensure!(image.multisampled == 0 || mask.contains(Mask::Sample),
        "access to a multisampled image needs the Sample operand"; see(image.ty.def(), "the image's type"));
    for exclusive in [
        Mask::Offset | Mask::ConstOffset | Mask::ConstOffsets | Mask::Offsets,
        Mask::Lod | Mask::Grad,
        Mask::SignExtend | Mask::ZeroExtend,
    ] {
        ensure!(
            (mask.0 & exclusive.0).count_ones() <= 1,
            "the image operands {} exclude each other",
            Mask(mask.0 & exclusive.0)
        );
    }
    let mut n = mask_at + 1;
    for bit in mask.bits() {
        let operand = Operand { s, kind, image, mask, bit, n };
        operand.is_allowed()?;
        operand.value()?;
        n += bit.info().map_or(0, |info| info.parameters().len());
    }
    let extension = [(Mask::SignExtend, Scalar::Signed), (Mask::ZeroExtend, Scalar::Unsigned)]
        .into_iter()
        .find(|it| mask.contains(it.0));
    types::signedness_matches(s, image, extension.map(|it| it.1))
}

/// One bit of the mask, whose first parameter is operand `n`.
struct Operand<'a> {
    s: &'a Site<'a>,
    kind: Kind,
    image: &'a Image<'a>,
    mask: Mask,
    bit: Mask,
    n: usize,
}

impl Operand<'_> {
    fn is_allowed(&self) -> Check {
        let Self { s, kind, image, mask, bit, .. } = *self;
        let cx = s.cx;
        let amd_gather = kind == Kind::Gather
            && matches!(s.op, Op::ImageGather | Op::ImageSparseGather)
            && cx.has(Capability::ImageGatherBiasLodAMD);
        let amd_storage = matches!(kind, Kind::Read | Kind::Write) && cx.has(Capability::ImageReadWriteLodAMD);
        let suits = match bit {
            Mask::Bias => kind == Kind::ImplicitLod || amd_gather,
            Mask::Lod => matches!(kind, Kind::ExplicitLod | Kind::Fetch) || amd_gather || amd_storage,
            Mask::Grad => kind == Kind::ExplicitLod,
            Mask::ConstOffsets => kind == Kind::Gather,
            Mask::Sample => matches!(kind, Kind::Fetch | Kind::Read | Kind::Write),
            Mask::MinLod => kind == Kind::ImplicitLod || mask.contains(Mask::Grad),
            Mask::MakeTexelAvailable => kind == Kind::Write,
            Mask::MakeTexelVisible => kind == Kind::Read,
            _ => true,
        };
        ensure!(suits, "{} cannot take the image operand {bit}", s.op);
        match bit {
            Mask::Bias | Mask::Lod | Mask::MinLod => {
                image.must(s, image.has_levels() && image.multisampled == 0, format_args!("have mip levels, for {bit}"))
            }
            Mask::Offset
                if cx.vulkan
                    && kind != Kind::Gather
                    && !cx.options.allow_offset_texture_operand
                    && !cx.options.before_hlsl_legalization =>
            {
                fail!("in Vulkan, only a gather can take the image operand Offset";
                    vuid("VUID-RuntimeSpirv-Offset-10213"),
                    help("use ConstOffset, or with maintenance8 pass --allow-offset-texture-operand"))
            }
            Mask::Offset | Mask::ConstOffset | Mask::ConstOffsets => {
                image.must(s, image.dim != Dim::Cube, format_args!("not be a Cube, for {bit}"))
            }
            Mask::Sample => image.must(s, image.multisampled != 0, "be multisampled, for Sample"),
            Mask::MakeTexelAvailable | Mask::MakeTexelVisible => {
                ensure!(mask.contains(Mask::NonPrivateTexel), "{bit} needs NonPrivateTexel as well");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn value(&self) -> Check {
        let Self { s, kind, image, bit, n, .. } = *self;
        let is = |n: usize, pattern: Pattern| {
            ensure!(s.ty(n).is(pattern), "the image operand {bit} must be {pattern}, but is {}", s.ty(n);
                see(s.def(n), "defined here"));
            Ok(())
        };
        let per_axis =
            |scalar: Pattern| if image.plane_size() == 1 { scalar } else { scalar.vector(image.plane_size() as u8) };
        match bit {
            Mask::Bias | Mask::MinLod => is(n, F32)?,
            Mask::Lod => is(n, if matches!(kind, Kind::ExplicitLod | Kind::Gather) { F32 } else { I32 })?,
            Mask::Grad => (n..n + 2).try_for_each(|n| is(n, per_axis(F32)))?,
            Mask::Offset | Mask::ConstOffset => is(n, per_axis(I32))?,
            Mask::ConstOffsets => is(n, I32.vector(2).array(4))?,
            Mask::Sample => is(n, I32)?,
            Mask::MakeTexelAvailable | Mask::MakeTexelVisible => drop(s.memory_scope(n)?),
            _ => {}
        }
        let must_be_constant =
            bit == Mask::ConstOffsets || (bit == Mask::ConstOffset && !s.cx.options.before_hlsl_legalization);
        ensure!(!must_be_constant || is_constant(s.op_of(n)), "the image operand {bit} must be a constant";
            see(s.def(n), "defined here"));
        Ok(())
    }
}
