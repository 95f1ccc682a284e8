//! Samplers.

use spirkit_runtime::image::{AddressMode, Border, Compare, Filter, Lod, Sampler};
use vulkanalia_sys as vk;

use crate::ffi::{Allocator, In, Out, Status};
use crate::output;

fn sampler(info: &vk::SamplerCreateInfo) -> Option<Sampler> {
    let [u, v, w] =
        [info.address_mode_u, info.address_mode_v, info.address_mode_w].map(|it| AddressMode::from_vulkan(it.as_raw()));
    let address_modes = [u?, v?, w?];
    let has_border = address_modes.contains(&AddressMode::ClampToBorder);
    Some(Sampler {
        mag_filter: Filter::from_vulkan(info.mag_filter.as_raw())?,
        min_filter: Filter::from_vulkan(info.min_filter.as_raw())?,
        mip_filter: Filter::from_vulkan(info.mipmap_mode.as_raw())?,
        address_modes,
        border: if has_border {
            Border::from_vulkan(info.border_color.as_raw() / 2)?
        } else {
            Border::TransparentBlack
        },
        compare: if info.compare_enable == vk::FALSE {
            None
        } else {
            Some(Compare::from_vulkan(info.compare_op.as_raw())?)
        },
        unnormalized: info.unnormalized_coordinates != vk::FALSE,
        lod_bias: Lod::new(info.mip_lod_bias),
        min_lod: Lod::new(info.min_lod),
        max_lod: Lod::new(info.max_lod),
        anisotropy: match info.anisotropy_enable {
            vk::FALSE => 1,
            _ => (info.max_anisotropy as u8).clamp(1, Sampler::MAX_ANISOTROPY),
        },
    })
}

pub fn create(_: vk::Device, info: In<vk::SamplerCreateInfo>, _: Allocator, handle: Out<vk::Sampler>) -> Status {
    let reduction = chained!(info, SamplerReductionModeCreateInfo).map(|it| it.reduction_mode);
    if reduction.is_some_and(|mode| mode != vk::SamplerReductionMode::WEIGHTED_AVERAGE) {
        return output::fail("a sampler that takes the minimum or the maximum of texels is not supported");
    }
    match sampler(&info) {
        Some(sampler) => handle.create(sampler),
        None => output::fail("a sampler has a filter, address mode or border of an extension that is not supported"),
    }
}
