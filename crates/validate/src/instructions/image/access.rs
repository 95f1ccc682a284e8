//! Sampling, gathering, reading and writing texels.

use spirkit_spirv::{Capability as C, Dim, ImageFormat, ImageOperands, Op, StorageClass};

use super::{Image, operands};
use crate::instructions::Site;
use crate::model::*;
use crate::report::Check;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    ImplicitLod,
    ExplicitLod,
    Fetch,
    Gather,
    Read,
    Write,
}

/// What an image instruction does.
#[derive(Clone, Copy)]
pub struct Access {
    pub kind: Kind,
    /// Whether it has a depth reference.
    compares: bool,
    projects: bool,
    is_sparse: bool,
}

impl Access {
    pub fn of(op: Op) -> Option<Self> {
        let (kind, compares, projects) = match op {
            Op::ImageSampleImplicitLod | Op::ImageSparseSampleImplicitLod => (Kind::ImplicitLod, false, false),
            Op::ImageSampleExplicitLod | Op::ImageSparseSampleExplicitLod => (Kind::ExplicitLod, false, false),
            Op::ImageSampleDrefImplicitLod | Op::ImageSparseSampleDrefImplicitLod => (Kind::ImplicitLod, true, false),
            Op::ImageSampleDrefExplicitLod | Op::ImageSparseSampleDrefExplicitLod => (Kind::ExplicitLod, true, false),
            Op::ImageSampleProjImplicitLod => (Kind::ImplicitLod, false, true),
            Op::ImageSampleProjExplicitLod => (Kind::ExplicitLod, false, true),
            Op::ImageSampleProjDrefImplicitLod => (Kind::ImplicitLod, true, true),
            Op::ImageSampleProjDrefExplicitLod => (Kind::ExplicitLod, true, true),
            Op::ImageFetch | Op::ImageSparseFetch => (Kind::Fetch, false, false),
            Op::ImageGather | Op::ImageSparseGather => (Kind::Gather, false, false),
            Op::ImageDrefGather | Op::ImageSparseDrefGather => (Kind::Gather, true, false),
            Op::ImageRead | Op::ImageSparseRead => (Kind::Read, false, false),
            Op::ImageWrite => (Kind::Write, false, false),
            _ => return None,
        };
        Some(Self { kind, compares, projects, is_sparse: op >= Op::ImageSparseSampleImplicitLod })
    }

    fn samples(self) -> bool {
        matches!(self.kind, Kind::ImplicitLod | Kind::ExplicitLod | Kind::Gather)
    }
}

pub fn access(s: &Site<'_>) -> Check {
    let Some(access) = Access::of(s.op) else { return Ok(()) };
    let image = Image::operand(s, 0, if access.samples() { Op::TypeSampledImage } else { Op::TypeImage })?;
    let texel = texel(s, access, &image)?;
    match access.kind {
        Kind::Fetch => {
            image.must(s, image.dim != Dim::Cube, "not be a Cube")?;
            image.must(s, image.sampled == 1, "have Sampled 1")?;
        }
        Kind::Read | Kind::Write => storage(s, access, &image)?,
        _ => sampling(s, access, &image)?,
    }
    coordinate(s, access, &image)?;
    let has_third = access.compares || matches!(access.kind, Kind::Gather | Kind::Write);
    let mask_at = 2 + usize::from(has_third);
    operands::check(s, access.kind, &image, mask_at)?;
    extension(access, texel, s.value(mask_at))?;
    if access.kind == Kind::ImplicitLod { s.takes_derivatives() } else { Ok(()) }
}

/// `SignExtend` and `ZeroExtend` widen a texel to integers of the access's type.
fn extension(access: Access, texel: Ty<'_>, mask: ImageOperands) -> Check {
    let (operand, wanted) = match access.kind {
        _ if mask.contains(ImageOperands::SignExtend) => (ImageOperands::SignExtend, INTS),
        _ if !mask.contains(ImageOperands::ZeroExtend) => return Ok(()),
        Kind::Write => (ImageOperands::ZeroExtend, INTS),
        _ => (ImageOperands::ZeroExtend, UINTS),
    };
    ensure!(texel.is(wanted), "with {operand}, the texel must be {wanted}, but is {texel}";
        see(texel.def(), "this type"));
    Ok(())
}

/// Returns the type of the texel that is read or written.
fn texel<'a>(s: &Site<'a>, access: Access, image: &Image<'_>) -> Check<Ty<'a>> {
    let (cx, result) = (s.cx, s.result);
    if access.is_sparse {
        s.expect_result(
            result.is_struct() && result.count == 2 && result.member(0).is(INT),
            "a structure of an integer and a texel",
        )?;
    }
    let (texel, pattern) = match access.kind {
        Kind::Write => (s.ty(2), NUMBERS),
        kind => (
            if access.is_sparse { result.member(1) } else { result },
            match kind {
                Kind::Read if !cx.vulkan => NUMBERS,
                Kind::ImplicitLod | Kind::ExplicitLod if access.compares => NUMBER,
                _ => NUMBER.vector(4),
            },
        ),
    };
    let vuid = if access.kind == Kind::Read { "Result-04780" } else { "" };
    ensure!(texel.is(pattern), "the texel of {} must be {pattern}, but is {texel}", s.op;
        vuid(vuid), see(texel.def(), "this type"));
    let (wanted, is_open) = (image.sampled_type, image.sampled_type.op == Op::TypeVoid && !access.compares);
    ensure!(is_open || texel.component() == wanted,
        "the texel of {} must be made of the image's sampled type, {wanted}, but is {texel}", s.op;
        see(image.ty.def(), "the image's type"));
    Ok(texel)
}

fn sampling(s: &Site<'_>, access: Access, image: &Image<'_>) -> Check {
    image.must(s, image.multisampled == 0, "not be multisampled")?;
    if access.projects {
        image.must(
            s,
            matches!(image.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::Rect),
            "be 1D, 2D, 3D or Rect",
        )?;
        image.must(s, image.arrayed == 0, "not be arrayed")?;
    }
    if access.kind == Kind::Gather {
        image.must(s, matches!(image.dim, Dim::Dim2D | Dim::Cube | Dim::Rect), "be 2D, Cube or Rect")?;
    }
    if access.compares {
        s.is(2, F32)?;
        image
            .must(s, !s.cx.vulkan || image.dim != Dim::Dim3D, "not be 3D in Vulkan")
            .map_err(|fault| fault.vuid("OpImage-04777"))?;
    } else if access.kind == Kind::Gather {
        s.is(2, I32)?;
        if s.cx.vulkan {
            s.is_constant(2).map_err(|fault| fault.vuid("OpImageGather-04664"))?;
        }
    }
    Ok(())
}

fn storage(s: &Site<'_>, access: Access, image: &Image<'_>) -> Check {
    let (cx, dim, writes) = (s.cx, image.dim, access.kind == Kind::Write);
    image.must(s, image.sampled != 1, "be a storage image, with Sampled 2")?;
    image.must(
        s,
        dim != Dim::TileImageDataEXT && (dim != Dim::SubpassData || s.op == Op::ImageRead),
        format_args!("not be {dim}"),
    )?;
    if dim == Dim::SubpassData {
        s.reach.only_in(cx, Stages::FRAGMENT, "a SubpassData image")?;
        let is_zero = |def: spirkit_spirv::Inst<'_>| match def.op() {
            Op::ConstantComposite => def.ids_from(0).all(|part| cx.int_value(part) == Some(0)),
            op => op == Op::ConstantNull,
        };
        s.demand(1, !cx.vulkan || s.def(1).is_some_and(is_zero), "be the constant (0, 0) for SubpassData")
            .map_err(|fault| fault.vuid("SubpassData-04660"))?;
    }
    if image.sampled == 2 {
        let needed = match dim {
            Dim::Dim1D => Some(C::Image1D),
            Dim::Rect => Some(C::ImageRect),
            Dim::Buffer => Some(C::ImageBuffer),
            Dim::Cube if image.arrayed == 1 => Some(C::ImageCubeArray),
            _ if image.arrayed == 1 && image.multisampled == 1 => Some(C::ImageMSArray),
            _ => None,
        };
        needed.map_or(Ok(()), |capability| s.require(&[capability], "access to this kind of storage image"))?;
    }
    if cx.vulkan && image.format == ImageFormat::Unknown && dim != Dim::SubpassData {
        let (capability, verb) = if writes {
            (C::StorageImageWriteWithoutFormat, "writing")
        } else {
            (C::StorageImageReadWithoutFormat, "reading")
        };
        cx.require(&[capability], format_args!("{verb} an image of Unknown format"))?;
    }
    Ok(())
}

fn coordinate(s: &Site<'_>, access: Access, image: &Image<'_>) -> Check {
    let pattern = match access.kind {
        Kind::ExplicitLod if !access.compares && !access.projects => NUMBER,
        Kind::Read => NUMBER,
        _ if access.samples() => FLOAT,
        _ => INT,
    };
    s.is(1, pattern.bits(32).or_vector())?;
    // A storage cube is addressed as layers of faces.
    let by_face = image.dim == Dim::Cube && matches!(access.kind, Kind::Read | Kind::Write);
    let least = if by_face { 3 } else { image.plane_size() + image.arrayed.min(1) + u32::from(access.projects) };
    s.demand(1, s.ty(1).count >= least, format_args!("have at least {least} components"))
}

pub fn texel_pointer(s: &Site<'_>) -> Check {
    let (cx, result, first) = (s.cx, s.result, usize::from(s.op != Op::ImageTexelPointer));
    s.expect_result(result.storage == Some(StorageClass::Image), "a pointer into Image")?;
    let image = Image::of(cx, if first == 0 { s.ty(0).pointee() } else { s.as_type(0) });
    let image = image.ok_or_else(|| s.wrong(0, if first == 0 { "a pointer to an image" } else { "an image type" }))?;
    s.expect(first, s.ty(first).is_pointer(), "a pointer")?;
    let (texel, format) = (result.pointee(), image.format);
    let is_halves = cx.has(C::AtomicFloat16VectorNV)
        && texel.is(FLOAT.bits(16).any_vector())
        && matches!((texel.count, format), (2, ImageFormat::Rg16f) | (4, ImageFormat::Rgba16f));
    if result.op == Op::TypePointer && !is_halves {
        s.expect_result(
            texel == image.sampled_type,
            format_args!("a pointer to the image's sampled type, {}", image.sampled_type),
        )?;
    }
    image.must(
        s,
        !matches!(image.dim, Dim::SubpassData | Dim::TileImageDataEXT),
        format_args!("not be {}", image.dim),
    )?;
    let (coordinate, sample) = (first + 1, first + 2);
    s.is(coordinate, INTS)?;
    image.must(
        s,
        image.arrayed == 0 || matches!(image.dim, Dim::Dim1D | Dim::Dim2D | Dim::Cube),
        "be 1D, 2D or Cube if it is arrayed",
    )?;
    let size = (image.plane_size() + image.arrayed.min(1)).min(3);
    s.demand(coordinate, s.ty(coordinate).count == size, format_args!("have {size} components"))?;
    s.is(sample, INT)?;
    s.demand(
        sample,
        image.multisampled != 0 || s.int_value(sample) == Some(0),
        "be the constant 0, as the image is not multisampled",
    )?;
    let is_atomic = matches!(
        format,
        ImageFormat::R64i | ImageFormat::R64ui | ImageFormat::R32f | ImageFormat::R32i | ImageFormat::R32ui
    );
    image
        .must(s, !cx.vulkan || is_atomic || is_halves, "have the format R64i, R64ui, R32f, R32i or R32ui")
        .map_err(|it| it.vuid("OpImageTexelPointer-04658"))?;
    Ok(())
}
