//! Image types, and the joining of an image with a sampler.

use spirkit_spirv::{Capability, Dim, ImageFormat, Op, Version};

use super::Image;
use crate::instructions::Site;
use crate::model::*;
use crate::report::Check;

pub fn image(s: &Site<'_>) -> Check {
    let (cx, Some(image)) = (s.cx, Image::of(s.cx, s.declared())) else { return Ok(()) };
    let (texel, dim) = (image.sampled_type, image.dim);
    if cx.vulkan {
        s.expect(
            0,
            texel.is(NUMBER.bits(32)) || texel.is(INT.bits(64)),
            "a 32-bit float, or a 32-bit or 64-bit integer",
        )
        .map_err(|it| it.vuid("OpTypeImage-04656"))?;
    }
    s.expect(
        0,
        texel.op == Op::TypeVoid || (texel.is(NUMBER) && !cx.is_opencl()),
        if cx.is_opencl() { "void" } else { "void or a numeric scalar" },
    )?;
    for (name, value, most) in [
        ("Depth", image.depth, 2),
        ("Arrayed", image.arrayed, 1),
        ("MS", image.multisampled, 1),
        ("Sampled", image.sampled, 2),
    ] {
        ensure!(value <= most, "the {name} operand of OpTypeImage must be at most {most}, but is {value}");
    }
    if matches!(dim, Dim::SubpassData | Dim::TileImageDataEXT) {
        ensure!(image.sampled == 2, "a {dim} image must have Sampled 2";
            vuid(if dim == Dim::SubpassData { "OpTypeImage-06214" } else { "" }));
        ensure!(image.format == ImageFormat::Unknown, "a {dim} image must have the format Unknown");
    } else if image.multisampled == 1 && image.sampled == 2 {
        s.require(&[Capability::StorageImageMultisample], "a multisampled storage image")?;
    }
    if dim == Dim::TileImageDataEXT {
        ensure!(
            texel.op != Op::TypeVoid && image.depth == 0 && image.arrayed == 0,
            "a {dim} image must have a numeric type, Depth 0 and Arrayed 0"
        );
    }
    if let Some((scalar, width)) = converted(s, &image) {
        ensure!((scalar == Scalar::Float) == texel.is(FLOAT) && width == texel.width,
            "the format {} does not convert to {texel}", image.format;
            vuid("Image-04965"));
    }
    if cx.is_opencl() {
        ensure!(
            image.multisampled == 0 && image.sampled == 0 && s.count() > 7,
            "in OpenCL, an image must have MS 0, Sampled 0 and an access qualifier"
        );
        ensure!(
            image.arrayed == 0 || matches!(dim, Dim::Dim1D | Dim::Dim2D),
            "in OpenCL, only 1D and 2D images can be arrayed"
        );
    }
    if cx.vulkan {
        ensure!(image.sampled != 0, "in Vulkan, an image must have Sampled 1 or 2"; vuid("OpTypeImage-04657"));
        ensure!(dim != Dim::SubpassData || image.arrayed == 0, "a SubpassData image cannot be arrayed";
            vuid("OpTypeImage-06214"));
        ensure!(dim != Dim::Rect, "Vulkan has no Rect images"; vuid("OpTypeImage-09638"));
    }
    Ok(())
}

/// The scalars that the image's format converts to, if it has a format and the environment is Vulkan.
fn converted(s: &Site<'_>, image: &Image<'_>) -> Option<(Scalar, u32)> {
    if !s.cx.vulkan || image.format == ImageFormat::Unknown {
        return None;
    }
    let name = image.format.info()?.name();
    let scalar = match name {
        _ if name.ends_with("ui") => Scalar::Unsigned,
        _ if name.ends_with('i') => Scalar::Signed,
        _ => Scalar::Float,
    };
    Some((scalar, if name.starts_with("R64") { 64 } else { 32 }))
}

/// Demands that an access reads integers as the format does. `extension` overrides the sampled type's signedness.
pub fn signedness_matches(s: &Site<'_>, image: &Image<'_>, extension: Option<Scalar>) -> Check {
    let matches = |(scalar, _)| scalar == Scalar::Float || scalar == extension.unwrap_or(image.sampled_type.scalar);
    image
        .must(
            s,
            converted(s, image).is_none_or(matches),
            format_args!("have the signedness of its format, {}", image.format),
        )
        .map_err(|fault| fault.vuid("Image-04965"))
}

pub fn sampled_image(s: &Site<'_>) -> Check {
    let Some(image) = Image::of(s.cx, s.as_type(0)) else { return Err(s.wrong(0, "an OpTypeImage")) };
    image
        .must(s, image.sampled != 2, "not be a storage image")
        .map_err(|fault| fault.vuid("OpTypeSampledImage-06671"))?;
    image.must(s, image.dim != Dim::Buffer || s.cx.version < Version::V1_6, "not be a Buffer from SPIR-V 1.6")
}

pub fn combine(s: &Site<'_>) -> Check {
    let image = Image::operand(s, 0, Op::TypeImage)?;
    let without_depth = |image: Image<'_>| {
        (image.sampled_type.id, image.dim, image.arrayed, image.multisampled, image.sampled, image.format)
    };
    let result = Image::of(s.cx, s.result.element());
    image.must(
        s,
        result.map(without_depth) == Some(without_depth(image)),
        "be the image of the result type, Depth aside",
    )
}
