//! Questions about images, and Qualcomm's filters.

use spirkit_spirv::{Capability, Decoration, Dim, Op};

use super::Image;
use crate::instructions::Site;
use crate::model::*;
use crate::report::Check;

fn has_levels(s: &Site<'_>, image: &Image<'_>) -> Check {
    image.must(s, image.has_levels(), "be 1D, 2D, 3D or Cube")?;
    image
        .must(s, !s.cx.vulkan || image.sampled == 1, "have Sampled 1 in Vulkan")
        .map_err(|fault| fault.vuid("OpImageQuerySizeLod-04659"))
}

pub fn size(s: &Site<'_>) -> Check {
    let image = Image::operand(s, 0, Op::TypeImage)?;
    if s.op == Op::ImageQuerySizeLod {
        has_levels(s, &image)?;
        image.must(s, image.multisampled == 0, "not be multisampled")?;
    } else if image.has_levels() {
        image
            .must(s, image.multisampled == 1 || image.sampled != 1, "have no mip levels")
            .map_err(|fault| fault.help("use OpImageQuerySizeLod"))?;
    } else {
        image.must(s, matches!(image.dim, Dim::Buffer | Dim::Rect), format_args!("not be {}", image.dim))?;
    }
    let size = if image.dim == Dim::Cube { 2 } else { image.plane_size() } + image.arrayed.min(1);
    s.expect_result(s.result.count == size, format_args!("{size} integers, one for each dimension"))
}

pub fn count(s: &Site<'_>) -> Check {
    let image = Image::operand(s, 0, Op::TypeImage)?;
    if s.op == Op::ImageQueryLevels {
        return has_levels(s, &image);
    }
    image.must(s, image.dim == Dim::Dim2D && image.multisampled == 1, "be 2D and multisampled")
}

pub fn level_of_detail(s: &Site<'_>) -> Check {
    let image = Image::operand(s, 0, Op::TypeSampledImage)?;
    has_levels(s, &image)?;
    s.is(1, if s.cx.has(Capability::Kernel) { NUMBER } else { FLOAT }.bits(32).or_vector())?;
    s.demand(1, s.ty(1).count >= image.plane_size(), format_args!("have at least {} components", image.plane_size()))?;
    s.takes_derivatives()
}

pub fn block_match(s: &Site<'_>) -> Check {
    for n in [0, 2] {
        filter_texture(s, n, Decoration::BlockMatchTextureQCOM)?;
        if matches!(s.op, Op::ImageBlockMatchWindowSSDQCOM | Op::ImageBlockMatchWindowSADQCOM) {
            loaded_with(s, n, 1, Decoration::BlockMatchSamplerQCOM)?;
        }
    }
    Ok(())
}

/// Demands that the image of operand `n` is loaded from a variable with this decoration.
pub fn filter_texture(s: &Site<'_>, n: usize, decoration: Decoration) -> Check {
    loaded_with(s, n, 0, decoration)
}

/// `part` picks the image or the sampler of an `OpSampledImage`.
fn loaded_with(s: &Site<'_>, n: usize, part: usize, decoration: Decoration) -> Check {
    let load =
        s.def(n).and_then(|def| if def.op() == Op::SampledImage { s.cx.module.def(def.id(part)) } else { Some(def) });
    let is_marked = load.is_some_and(|load| load.op() == Op::Load && s.cx.is_decorated(load.id(0), decoration));
    s.demand(n, is_marked, format_args!("be loaded from a variable decorated {decoration}"))
}
