//! Images on the device.

use spirkit_job::Error;
use spirkit_job::image::ImageLayout;
use spirkit_spirv::Dim;
use vulkanalia_sys::{self as vk, ImageUsageFlags as Usage};

use crate::api::{check, vulkan_format};
use crate::buffer::Placement;
use crate::objects::Objects;

/// The layout that every image is always in.
pub const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// How to make an image that is good for copies too.
pub fn describe(layout: &ImageLayout, dim: Dim, usage: Usage) -> vk::ImageCreateInfo {
    let [width, height, depth] = layout.extent;
    vk::ImageCreateInfo {
        flags: if dim == Dim::Cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { Default::default() },
        image_type: match dim {
            Dim::Dim1D => vk::ImageType::_1D,
            Dim::Dim3D => vk::ImageType::_3D,
            _ => vk::ImageType::_2D,
        },
        format: vulkan_format(layout.format),
        extent: vk::Extent3D { width, height, depth },
        mip_levels: layout.levels,
        array_layers: layout.layers,
        samples: vk::SampleCountFlags::from_bits_truncate(layout.samples),
        tiling: vk::ImageTiling::OPTIMAL,
        usage: usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
        ..Default::default()
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub handle: vk::Image,
    pub layout: ImageLayout,
}

impl Image {
    /// `info` describes `layout`.
    pub fn new(
        objects: &mut Objects,
        layout: ImageLayout,
        dim: Dim,
        info: &vk::ImageCreateInfo,
    ) -> Result<Self, Error> {
        let context = objects.context.clone();
        let ImageLayout { format, extent: [width, height, depth], layers, levels, samples } = layout;
        let Some(most) = context.image_limits(info) else {
            let usage = info.usage - (Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
            return Err(context.lacks(format!("{dim} images of {format} with {samples} sample(s), for {usage:?}")));
        };
        for (wanted, most, what) in [
            (width, most.max_extent.width, "texels across this image"),
            (height, most.max_extent.height, "texels down this image"),
            (depth, most.max_extent.depth, "slices in this image"),
            (layers, most.max_array_layers, "layers in this image"),
            (levels, most.max_mip_levels.min(width.max(height).max(depth).ilog2() + 1), "levels in this image"),
        ] {
            context.limit(wanted.into(), most, what)?;
        }
        let (api, mut requirements) = (&context.api, Default::default());
        // SAFETY: the device supports this image, which is bound once, to memory that meets its requirements.
        unsafe {
            let handle = objects.create(api.create_image, api.destroy_image, info, "create an image")?;
            (api.image_requirements)(context.device, handle, &mut requirements);
            let memory = Placement::Device.allocate(objects, requirements, false)?;
            check((api.bind_image)(context.device, handle, memory, 0), "bind an image")?;
            Ok(Self { handle, layout })
        }
    }

    /// All layers, from a level on.
    pub fn subresources(&self, base_mip_level: u32) -> vk::ImageSubresourceRange {
        let aspect_mask = match self.layout.format {
            format if format.is_depth() => vk::ImageAspectFlags::DEPTH,
            format if format.is_stencil() => vk::ImageAspectFlags::STENCIL,
            _ => vk::ImageAspectFlags::COLOR,
        };
        let (level_count, layer_count) = (self.layout.levels - base_mip_level, self.layout.layers);
        vk::ImageSubresourceRange { aspect_mask, base_mip_level, level_count, base_array_layer: 0, layer_count }
    }

    /// Its levels, in a buffer that holds each at its offset.
    pub fn regions(&self, offsets: &[u64]) -> Vec<vk::BufferImageCopy> {
        let vk::ImageSubresourceRange { aspect_mask, layer_count, .. } = self.subresources(0);
        let region = |(mip_level, &buffer_offset)| {
            let [width, height, depth] = self.layout.level_extent(mip_level);
            vk::BufferImageCopy {
                buffer_offset,
                image_subresource: vk::ImageSubresourceLayers {
                    aspect_mask,
                    mip_level,
                    base_array_layer: 0,
                    layer_count,
                },
                image_extent: vk::Extent3D { width, height, depth },
                ..Default::default()
            }
        };
        (0..).zip(offsets).map(region).collect()
    }
}
