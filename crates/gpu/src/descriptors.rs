//! Writes a job's descriptors, and makes the views and samplers that they need.

use std::ptr;

use spirkit_job::image::{AddressMode, Border, Compare, Filter, Format, Sampler};
use spirkit_job::{Binding, Descriptor, Error, Range, View};
use spirkit_spirv::Dim;
use vulkanalia_sys as vk;

use crate::api::vulkan_format;
use crate::borders::SamplerUses;
use crate::context::Context;
use crate::image::{GENERAL, Image};
use crate::objects::Objects;
use crate::resource::Resource;

pub fn kind(descriptor: &Descriptor) -> vk::DescriptorType {
    use vk::DescriptorType as Type;
    match *descriptor {
        Descriptor::Buffer { storage: true, dynamic_offset: None, .. } => Type::STORAGE_BUFFER,
        Descriptor::Buffer { storage: true, .. } => Type::STORAGE_BUFFER_DYNAMIC,
        Descriptor::Buffer { dynamic_offset: None, .. } => Type::UNIFORM_BUFFER,
        Descriptor::Buffer { .. } => Type::UNIFORM_BUFFER_DYNAMIC,
        Descriptor::TexelBuffer { storage: true, .. } => Type::STORAGE_TEXEL_BUFFER,
        Descriptor::TexelBuffer { .. } => Type::UNIFORM_TEXEL_BUFFER,
        Descriptor::Image { storage: true, .. } => Type::STORAGE_IMAGE,
        Descriptor::Image { sampler: None, .. } => Type::SAMPLED_IMAGE,
        Descriptor::Image { .. } => Type::COMBINED_IMAGE_SAMPLER,
        Descriptor::Sampler(_) => Type::SAMPLER,
    }
}

pub struct Writer<'a> {
    context: &'a Context,
    objects: &'a mut Objects,
    resources: &'a [Resource],
    sampler_uses: SamplerUses,
    /// Each with whether its border holds integers. Devices allow few of them, and arrays repeat them.
    samplers: Vec<((Sampler, bool), vk::Sampler)>,
}

impl<'a> Writer<'a> {
    pub fn new(
        context: &'a Context,
        objects: &'a mut Objects,
        resources: &'a [Resource],
        sampler_uses: SamplerUses,
    ) -> Self {
        Self { context, objects, resources, sampler_uses, samplers: Vec::new() }
    }

    pub fn write(
        &mut self,
        set: vk::DescriptorSet,
        binding: Binding,
        element: u32,
        descriptor: &Descriptor,
    ) -> Result<(), Error> {
        let (mut buffer, mut texels) = Default::default();
        let mut image = vk::DescriptorImageInfo { image_layout: GENERAL, ..Default::default() };
        match *descriptor {
            Descriptor::Buffer { range, storage, dynamic_offset } => {
                buffer = self.buffer(range, storage, dynamic_offset)?
            }
            Descriptor::TexelBuffer { range, storage, format } => texels = self.texel_buffer(range, storage, format)?,
            Descriptor::Image { view, sampler, .. } => {
                let format;
                (image.image_view, format) = self.view(view)?;
                if let Some(sampler) = sampler {
                    self.check_filtering(sampler, format)?;
                    image.sampler = self.sampler(sampler, format.scalar().is_integer())?;
                }
            }
            Descriptor::Sampler(sampler) => {
                image.sampler = self.sampler(sampler, self.has_integer_border(binding, sampler)?)?;
            }
        }
        let write = vk::WriteDescriptorSet {
            dst_set: set,
            dst_binding: binding.binding,
            dst_array_element: element,
            descriptor_count: 1,
            descriptor_type: kind(descriptor),
            image_info: &image,
            buffer_info: &buffer,
            texel_buffer_view: &texels,
            ..Default::default()
        };
        // SAFETY: the set has this element, and all that `write` points at outlives the call.
        unsafe { (self.context.api.update_sets)(self.context.device, 1, &write, 0, ptr::null()) };
        Ok(())
    }

    /// The buffer and the length of a range in whole units; `None` for an empty one, which takes a null descriptor.
    fn range(&self, range: Range, shift: u64, unit: u64, alignment: u64) -> Result<Option<(vk::Buffer, u64)>, Error> {
        let Resource::Buffer(buffer) = self.resources[range.memory.index()] else {
            unreachable!("the job was checked")
        };
        if !(range.offset | shift).is_multiple_of(alignment) {
            return Err(self.context.lacks(format!("buffer offsets that are not multiples of {alignment}")));
        }
        let rest = buffer.len - range.offset - shift;
        match range.size.unwrap_or(rest) / unit {
            0 if self.context.features.null_descriptors => Ok(None),
            0 => Err(self.context.lacks("null descriptors, which an empty buffer needs")),
            units => Ok(Some((buffer.handle, units))),
        }
    }

    fn buffer(&self, range: Range, storage: bool, shift: Option<u32>) -> Result<vk::DescriptorBufferInfo, Error> {
        let limits = &self.context.physical.limits;
        let (alignment, most, what) = if storage {
            (limits.min_storage_buffer_offset_alignment, limits.max_storage_buffer_range, "bytes in a storage buffer")
        } else {
            (limits.min_uniform_buffer_offset_alignment, limits.max_uniform_buffer_range, "bytes in a uniform buffer")
        };
        let Some((buffer, size)) = self.range(range, shift.unwrap_or(0).into(), 1, alignment)? else {
            return Ok(vk::DescriptorBufferInfo { range: vk::WHOLE_SIZE, ..Default::default() });
        };
        // Drivers check a uniform buffer by whole words, and would lose its last bytes.
        let size = if storage || range.size.is_some() { size } else { size.next_multiple_of(4) };
        self.context.limit(size, most, what)?;
        Ok(vk::DescriptorBufferInfo { buffer, offset: range.offset, range: size })
    }

    fn texel_buffer(&mut self, range: Range, storage: bool, format: Format) -> Result<vk::BufferView, Error> {
        let (api, limits, size) = (&self.context.api, &self.context.physical.limits, format.size().into());
        let usage = if storage {
            vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER
        } else {
            vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER
        };
        if !self.context.format_properties(format).buffer_features.contains(usage) {
            return Err(self.context.lacks(format!("{format} for {usage:?}")));
        }
        let Some((buffer, texels)) = self.range(range, 0, size, limits.min_texel_buffer_offset_alignment)? else {
            return Ok(vk::BufferView::default());
        };
        self.context.limit(texels, limits.max_texel_buffer_elements, "texels in a buffer")?;
        let (format, offset, range) = (vulkan_format(format), range.offset, texels * size);
        let info = vk::BufferViewCreateInfo { buffer, format, offset, range, ..Default::default() };
        // SAFETY: the range lies in the buffer, which was made for this use.
        unsafe { self.objects.create(api.create_buffer_view, api.destroy_buffer_view, &info, "view a buffer") }
    }

    fn view(&mut self, view: View) -> Result<(vk::ImageView, Format), Error> {
        let Resource::Image(image @ Image { handle, layout }) = self.resources[view.memory.index()] else {
            unreachable!("the job was checked")
        };
        let (view_type, layer_count) = match (view.dim, view.arrayed) {
            (Dim::Dim1D, false) => (vk::ImageViewType::_1D, 1),
            (Dim::Dim1D, true) => (vk::ImageViewType::_1D_ARRAY, layout.layers),
            (Dim::Dim3D, _) => (vk::ImageViewType::_3D, 1),
            (Dim::Cube, false) => (vk::ImageViewType::CUBE, 6),
            (Dim::Cube, true) => (vk::ImageViewType::CUBE_ARRAY, layout.layers),
            (_, false) => (vk::ImageViewType::_2D, 1),
            (_, true) => (vk::ImageViewType::_2D_ARRAY, layout.layers),
        };
        let subresource_range = vk::ImageSubresourceRange { layer_count, ..image.subresources(view.base_level) };
        let (api, format) = (&self.context.api, vulkan_format(layout.format));
        let info =
            vk::ImageViewCreateInfo { image: handle, view_type, format, subresource_range, ..Default::default() };
        // SAFETY: the image has these levels and layers.
        let view =
            unsafe { self.objects.create(api.create_image_view, api.destroy_image_view, &info, "view an image") }?;
        Ok((view, layout.format))
    }

    fn check_filtering(&self, sampler: Sampler, format: Format) -> Result<(), Error> {
        let is_linear = [sampler.mag_filter, sampler.min_filter, sampler.mip_filter].contains(&Filter::Linear);
        let features = self.context.format_properties(format).optimal_tiling_features;
        let can_filter = features.contains(vk::FormatFeatureFlags::SAMPLED_IMAGE_FILTER_LINEAR);
        if is_linear && sampler.compare.is_none() && !can_filter {
            return Err(self.context.lacks(format!("linear filtering of {format}")));
        }
        Ok(())
    }

    /// For a sampler that is bound apart from its images.
    fn has_integer_border(&self, binding: Binding, sampler: Sampler) -> Result<bool, Error> {
        let is_integer = self.sampler_uses.with_integers.contains(&binding);
        // Zero is the same in both types.
        let shows_a_one =
            sampler.address_modes.contains(&AddressMode::ClampToBorder) && sampler.border != Border::TransparentBlack;
        if is_integer && shows_a_one && self.sampler_uses.with_floats.contains(&binding) {
            return Err(self.context.lacks("a sampler whose opaque border serves both integer and float images"));
        }
        Ok(is_integer)
    }

    fn sampler(&mut self, sampler: Sampler, is_integer: bool) -> Result<vk::Sampler, Error> {
        if let Some(&(_, made)) = self.samplers.iter().find(|(key, _)| *key == (sampler, is_integer)) {
            return Ok(made);
        }
        let physical = &self.context.physical;
        if sampler.anisotropy > 1 && self.context.features.offers(physical, "samplerAnisotropy") != Some(true) {
            return Err(self.context.lacks("the feature samplerAnisotropy"));
        }
        let [address_mode_u, address_mode_v, address_mode_w] =
            sampler.address_modes.map(|mode| vk::SamplerAddressMode::from_raw(mode.vulkan()));
        let mip_filter = if sampler.unnormalized { Filter::Nearest } else { sampler.mip_filter };
        let info = vk::SamplerCreateInfo {
            mag_filter: vk::Filter::from_raw(sampler.mag_filter.vulkan()),
            min_filter: vk::Filter::from_raw(sampler.min_filter.vulkan()),
            mipmap_mode: vk::SamplerMipmapMode::from_raw(mip_filter.vulkan()),
            address_mode_u,
            address_mode_v,
            address_mode_w,
            mip_lod_bias: sampler.lod_bias.get(),
            anisotropy_enable: (sampler.anisotropy > 1).into(),
            max_anisotropy: sampler.anisotropy.into(),
            compare_enable: sampler.compare.is_some().into(),
            compare_op: vk::CompareOp::from_raw(sampler.compare.map_or(0, Compare::vulkan)),
            min_lod: sampler.min_lod.get(),
            max_lod: sampler.max_lod.get(),
            border_color: vk::BorderColor::from_raw(2 * sampler.border.vulkan() + i32::from(is_integer)),
            unnormalized_coordinates: sampler.unnormalized.into(),
            ..Default::default()
        };
        let api = &self.context.api;
        // SAFETY: `info` points at nothing.
        let made = unsafe { self.objects.create(api.create_sampler, api.destroy_sampler, &info, "create a sampler") }?;
        self.samplers.push(((sampler, is_integer), made));
        Ok(made)
    }
}
