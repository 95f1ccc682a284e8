//! What can be done with each format.

use spirkit_raster::Surface;
use spirkit_runtime::Memory;
use spirkit_runtime::image::Format;
use vulkanalia_sys::{self as vk, FormatFeatureFlags2 as Feature, ImageUsageFlags as Usage};

use super::Physical;
use super::limits::{MAX_IMAGE_SIZE, MAX_LAYERS, MAX_VOLUME_SIZE, SAMPLE_COUNTS};
use crate::compressed::Compression;
use crate::ffi::{Ignored, In, Out, OutItems, Status};

/// The formats that are kept as two planes: each with its depth's.
const DEPTH_AND_STENCIL: [(vk::Format, vk::Format); 3] = [
    (vk::Format::D16_UNORM_S8_UINT, vk::Format::D16_UNORM),
    (vk::Format::D24_UNORM_S8_UINT, vk::Format::X8_D24_UNORM_PACK32),
    (vk::Format::D32_SFLOAT_S8_UINT, vk::Format::D32_SFLOAT),
];

const ANY_ATTACHMENT: Feature = Feature::COLOR_ATTACHMENT.union(Feature::DEPTH_STENCIL_ATTACHMENT);

pub fn from_vulkan(format: vk::Format) -> Option<Format> {
    // The later numbers belong to extensions that are not on offer.
    if format.as_raw() > vk::Format::S8_UINT.as_raw() {
        return None;
    }
    Format::from_vulkan(format.as_raw().cast_unsigned())
}

pub fn of_vertices(format: vk::Format) -> Option<Format> {
    from_vulkan(format).filter(|it| !it.is_depth() && !it.is_stencil() && it.scalar().bits == 32)
}

/// What an image of this format is made of, as shaders see it.
pub fn planes(format: vk::Format) -> Option<Vec<Format>> {
    if let Some((_, decoded)) = Compression::of(format) {
        return Some(vec![decoded]);
    }
    match DEPTH_AND_STENCIL.iter().find(|&&(both, _)| both == format) {
        Some(&(_, depth)) => Some(vec![from_vulkan(depth)?, from_vulkan(vk::Format::S8_UINT)?]),
        None => Some(vec![from_vulkan(format)?]),
    }
}

struct Abilities {
    linear: Feature,
    optimal: Feature,
    buffer: Feature,
}

impl Abilities {
    fn of(format: vk::Format) -> Self {
        let none = Feature::empty();
        let Some(&[known, ..]) = planes(format).as_deref() else {
            return Self { linear: none, optimal: none, buffer: none };
        };
        if Compression::of(format).is_some() {
            let copies = Feature::TRANSFER_SRC | Feature::TRANSFER_DST | Feature::BLIT_SRC;
            let optimal = copies | Feature::SAMPLED_IMAGE | Feature::SAMPLED_IMAGE_FILTER_LINEAR;
            return Self { linear: none, optimal, buffer: none };
        }
        let only_if = |condition, features| if condition { features } else { none };
        let is_color = !known.is_depth() && !known.is_stencil();
        let has_atomics = is_color && known.components() == 1 && known.size() >= 4 && known.spirv().is_some();
        let (is_float, is_drawable) = (known.scalar() == spirkit_ir::Scalar::F32, Surface::can_hold(known));
        let formatless = Feature::STORAGE_READ_WITHOUT_FORMAT | Feature::STORAGE_WRITE_WITHOUT_FORMAT;
        let image = (Feature::TRANSFER_SRC | Feature::TRANSFER_DST | Feature::BLIT_SRC | Feature::BLIT_DST)
            | Feature::SAMPLED_IMAGE
            | only_if(is_float, Feature::SAMPLED_IMAGE_FILTER_LINEAR)
            | only_if(is_drawable && is_color, Feature::COLOR_ATTACHMENT)
            | only_if(is_drawable && is_color && is_float, Feature::COLOR_ATTACHMENT_BLEND)
            | only_if(is_drawable && !is_color, Feature::DEPTH_STENCIL_ATTACHMENT)
            | only_if(known.is_depth(), Feature::SAMPLED_IMAGE_DEPTH_COMPARISON)
            | only_if(is_color, Feature::STORAGE_IMAGE | formatless)
            | only_if(has_atomics, Feature::STORAGE_IMAGE_ATOMIC);
        let buffer = only_if(is_color, Feature::UNIFORM_TEXEL_BUFFER | Feature::STORAGE_TEXEL_BUFFER | formatless)
            | only_if(has_atomics, Feature::STORAGE_TEXEL_BUFFER_ATOMIC)
            | only_if(of_vertices(format).is_some(), Feature::VERTEX_BUFFER);
        Self { linear: image, optimal: image, buffer }
    }

    fn in_old_flags(&self) -> vk::FormatProperties {
        let [linear_tiling_features, optimal_tiling_features, buffer_features] =
            [self.linear, self.optimal, self.buffer]
                .map(|features| vk::FormatFeatureFlags::from_bits_truncate(features.bits() as u32 & (u32::MAX >> 1)));
        vk::FormatProperties { linear_tiling_features, optimal_tiling_features, buffer_features }
    }
}

pub fn properties(_: Physical, format: vk::Format, properties: Out<vk::FormatProperties>) {
    properties.set(Abilities::of(format).in_old_flags());
}

pub fn properties2(_: Physical, format: vk::Format, mut properties: Out<vk::FormatProperties2>) {
    let abilities = Abilities::of(format);
    properties.format_properties = abilities.in_old_flags();
    if let Some(mut wide) = chained!(properties, FormatProperties3) {
        (wide.linear_tiling_features, wide.optimal_tiling_features) = (abilities.linear, abilities.optimal);
        wide.buffer_features = abilities.buffer;
    }
}

fn image_limits(info: &vk::PhysicalDeviceImageFormatInfo2) -> Option<vk::ImageFormatProperties> {
    use vk::ImageCreateFlags as Flags;
    /// Each usage, with the features of which it needs one. Others are let pass, as Mesa's zink asks for that of an
    /// extension that is not on offer, and makes no image if it is refused.
    const NEEDS: [(Usage, Feature); 7] = [
        (Usage::TRANSFER_SRC, Feature::TRANSFER_SRC),
        (Usage::TRANSFER_DST, Feature::TRANSFER_DST),
        (Usage::SAMPLED, Feature::SAMPLED_IMAGE),
        (Usage::STORAGE, Feature::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Feature::COLOR_ATTACHMENT),
        (Usage::DEPTH_STENCIL_ATTACHMENT, Feature::DEPTH_STENCIL_ATTACHMENT),
        (Usage::INPUT_ATTACHMENT, ANY_ATTACHMENT),
    ];
    let abilities = Abilities::of(info.format);
    let is_optimal = info.tiling == vk::ImageTiling::OPTIMAL;
    let features = if is_optimal { abilities.optimal } else { abilities.linear };
    // With extended usage it is enough that the format of some view has the feature.
    let has_other_views = info.flags.contains(Flags::EXTENDED_USAGE) && features.contains(Feature::STORAGE_IMAGE);
    let is_usable = NEEDS.iter().all(|&(usage, needed)| {
        let is_met = features.intersects(needed) || has_other_views && needed.contains(Feature::COLOR_ATTACHMENT);
        is_met || !info.usage.contains(usage)
    });
    let flags = Flags::MUTABLE_FORMAT
        | Flags::CUBE_COMPATIBLE
        | Flags::_2D_ARRAY_COMPATIBLE
        | Flags::ALIAS
        | Flags::EXTENDED_USAGE;
    if features.is_empty() || !is_usable || !flags.contains(info.flags) {
        return None;
    }
    let ([width, height, depth], max_array_layers) = match info.type_ {
        vk::ImageType::_1D => ([MAX_IMAGE_SIZE, 1, 1], MAX_LAYERS),
        vk::ImageType::_2D => ([MAX_IMAGE_SIZE, MAX_IMAGE_SIZE, 1], MAX_LAYERS),
        _ => ([MAX_VOLUME_SIZE; 3], 1),
    };
    let has_samples = is_optimal
        && features.intersects(ANY_ATTACHMENT)
        && info.type_ == vk::ImageType::_2D
        && !info.flags.contains(Flags::CUBE_COMPATIBLE);
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: width.ilog2() + 1,
        max_array_layers,
        sample_counts: if has_samples { SAMPLE_COUNTS } else { vk::SampleCountFlags::_1 },
        max_resource_size: Memory::MAX_LEN.next_power_of_two(),
    })
}

fn answer(limits: Option<vk::ImageFormatProperties>, place: &mut vk::ImageFormatProperties) -> Status {
    *place = limits.unwrap_or_default();
    limits.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
}

pub fn image_properties(
    _: Physical,
    format: vk::Format,
    type_: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: vk::ImageCreateFlags,
    mut properties: Out<vk::ImageFormatProperties>,
) -> Status {
    let info = vk::PhysicalDeviceImageFormatInfo2 { format, type_, tiling, usage, flags, ..Default::default() };
    answer(image_limits(&info), &mut properties)
}

pub fn image_properties2(
    _: Physical,
    info: In<vk::PhysicalDeviceImageFormatInfo2>,
    mut properties: Out<vk::ImageFormatProperties2>,
) -> Status {
    if let Some(mut external) = chained!(properties, ExternalImageFormatProperties) {
        external.external_memory_properties = Default::default();
    }
    if let Some(mut conversion) = chained!(properties, SamplerYcbcrConversionImageFormatProperties) {
        conversion.combined_image_sampler_descriptor_count = 1;
    }
    let is_external =
        chained!(info, PhysicalDeviceExternalImageFormatInfo).is_some_and(|it| !it.handle_type.is_empty());
    answer(if is_external { None } else { image_limits(&info) }, &mut properties.image_format_properties)
}

#[allow(clippy::too_many_arguments)]
pub fn sparse_properties(
    _: Physical,
    _: vk::Format,
    _: vk::ImageType,
    _: vk::SampleCountFlags,
    _: Usage,
    _: vk::ImageTiling,
    count: Out<u32>,
    _: OutItems<vk::SparseImageFormatProperties>,
) {
    count.set(0);
}

/// For the other questions about sparse images, of which there are none.
pub fn nothing_sparse(_: Ignored, _: Ignored, count: Out<u32>, _: Ignored) {
    count.set(0);
}
