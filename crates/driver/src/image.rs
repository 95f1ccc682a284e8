//! Images, views and samplers. Both tilings are the runtime's linear layout, whatever an image's `VkImageLayout`.

use std::ops::Range;
use std::sync::Arc;

use spirkit_runtime::BufferRange;
use spirkit_runtime::image::{
    AddressMode, Border, Compare, Filter, Format, ImageLayout, ImageView, Lod, Sampler, Subresources, Swizzle,
};
use vulkanalia_sys as vk;

use crate::ffi::{Allocator, In, Items, Out, Status};
use crate::memory::{self, Backing, DeviceMemory};
use crate::object::{Object, Shared};
use crate::physical::formats;
use crate::{graphics, output};

pub struct Image {
    pub layout: ImageLayout,
    backing: Backing,
}

impl Object<Image> {
    pub fn range(&self) -> BufferRange {
        self.backing.range(self.label())
    }
}

impl Image {
    pub fn subresources(&self, range: &vk::ImageSubresourceRange) -> Subresources {
        Subresources {
            levels: part(range.base_mip_level, range.level_count, self.layout.levels),
            layers: part(range.base_array_layer, range.layer_count, self.layout.layers),
        }
    }
}

/// `count` may be `REMAINING_MIP_LEVELS` or `REMAINING_ARRAY_LAYERS`.
pub fn part(first: u32, count: u32, total: u32) -> Range<u32> {
    first..first.saturating_add(count).min(total)
}

fn format(format: vk::Format) -> Status<Format> {
    let stored = if format == formats::CLAIMED_ATTACHMENT { vk::Format::R32G32_UINT } else { format };
    formats::from_vulkan(stored).map_or_else(|| graphics::refuse(&format!("the format {format:?}")), Ok)
}

fn layout(info: &vk::ImageCreateInfo) -> Status<ImageLayout> {
    let vk::Extent3D { width, height, depth } = info.extent;
    let (layers, levels, samples) = (info.array_layers, info.mip_levels, info.samples.bits());
    Ok(ImageLayout { format: format(info.format)?, extent: [width, height, depth], layers, levels, samples })
}

pub fn create(_: vk::Device, info: In<vk::ImageCreateInfo>, _: Allocator, image: Out<vk::Image>) -> Status {
    let layout = layout(&info)?;
    image.create(Image { layout, backing: Backing::new(layout.size())? })
}

pub fn requirements(_: vk::Device, image: &Object<Image>, answer: Out<vk::MemoryRequirements>) {
    answer.set(image.backing.requirements());
}

pub fn requirements2(_: vk::Device, info: In<vk::ImageMemoryRequirementsInfo2>, answer: Out<vk::MemoryRequirements2>) {
    memory::answer_requirements(get!(info.image).backing.requirements(), answer);
}

pub fn planned_requirements(
    _: vk::Device,
    info: In<vk::DeviceImageMemoryRequirements>,
    answer: Out<vk::MemoryRequirements2>,
) {
    let planned = get!(info.create_info);
    let size = layout(&planned).map_or(0, |layout| layout.size());
    memory::answer_requirements(memory::requirements(size), answer);
}

pub fn bind(_: vk::Device, image: &Object<Image>, memory: Shared<DeviceMemory>, offset: u64) -> Status {
    image.backing.bind(&memory, offset)
}

pub fn bind_all(_: vk::Device, count: u32, infos: Items<vk::BindImageMemoryInfo>) -> Status {
    infos.iter(count).try_for_each(|info| get!(info.image).backing.bind(&get!(info.memory), info.memory_offset))
}

pub fn subresource_layout(
    _: vk::Device,
    image: &Object<Image>,
    part: In<vk::ImageSubresource>,
    answer: Out<vk::SubresourceLayout>,
) {
    let [_, row_pitch, depth_pitch, array_pitch] = image.layout.pitches(part.mip_level);
    let offset = image.layout.offset(part.mip_level, part.array_layer);
    answer.set(vk::SubresourceLayout { offset, size: array_pitch, row_pitch, array_pitch, depth_pitch });
}

/// Of an image or a buffer.
pub struct View(pub Arc<ImageView>);

pub fn create_view(_: vk::Device, info: In<vk::ImageViewCreateInfo>, _: Allocator, view: Out<vk::ImageView>) -> Status {
    // In the order of `VkComponentSwizzle`, after its identity.
    const SOURCES: [Swizzle; 6] = [Swizzle::Zero, Swizzle::One, Swizzle::R, Swizzle::G, Swizzle::B, Swizzle::A];
    let vk::ComponentMapping { r, g, b, a } = info.components;
    let swizzle =
        std::array::from_fn(|at| pick(&SOURCES, [r, g, b, a][at].as_raw() - 1).unwrap_or(Swizzle::IDENTITY[at]));
    let image = get!(info.image);
    let layout = ImageLayout { format: format(info.format)?, ..image.layout };
    if layout.extent[2] > 1 && info.view_type != vk::ImageViewType::_3D {
        return graphics::refuse("a flat view of a volume, which can only be an attachment,");
    }
    let Some(found) = ImageView::new(&image.range(), &layout, image.subresources(&info.subresource_range), swizzle)
    else {
        return output::fail("an image view reaches outside its image, or outside the memory that it is bound to");
    };
    view.create(View(found.into()))
}

pub fn create_buffer_view(
    _: vk::Device,
    info: In<vk::BufferViewCreateInfo>,
    _: Allocator,
    view: Out<vk::BufferView>,
) -> Status {
    let range = get!(info.buffer).range(info.offset, info.range);
    view.create(View(ImageView::texel_buffer(&range, format(info.format)?).into()))
}

fn pick<T: Copy>(choices: &[T], number: i32) -> Option<T> {
    choices.get(usize::try_from(number).ok()?).copied()
}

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
    })
}

pub fn create_sampler(
    _: vk::Device,
    info: In<vk::SamplerCreateInfo>,
    _: Allocator,
    handle: Out<vk::Sampler>,
) -> Status {
    let reduction = chained!(info, SamplerReductionModeCreateInfo).map(|it| it.reduction_mode);
    if reduction.is_some_and(|mode| mode != vk::SamplerReductionMode::WEIGHTED_AVERAGE) {
        return output::fail("a sampler that takes the minimum or the maximum of texels is not supported");
    }
    match sampler(&info) {
        Some(sampler) => handle.create(sampler),
        None => output::fail("a sampler has a filter, address mode or border of an extension that is not supported"),
    }
}
