//! A job's buffers and images on the device, and the staging buffer through which they are filled and read.

use std::ptr;

use spirkit_job::image::{Format, ImageLayout};
use spirkit_job::{Contents, Descriptor, Error, Job, MemoryId, Stored};
use spirkit_spirv::Dim;
use vulkanalia_sys as vk;

use crate::api::check;
use crate::context::Context;
use crate::objects::Objects;

/// A multiple of every texel's size.
const STAGING_ALIGNMENT: usize = 96;

#[derive(Clone, Copy)]
pub enum Resource {
    Buffer {
        buffer: vk::Buffer,
        address: Option<u64>,
    },
    Image(vk::Image, ImageLayout),
    /// The push constants, or memory that the shader cannot reach.
    HostOnly,
}

/// How a memory is bound.
#[derive(Clone, Copy, Default)]
struct Uses {
    buffer: vk::BufferUsageFlags,
    image: vk::ImageUsageFlags,
    dim: Option<Dim>,
}

pub struct Memories {
    pub resources: Vec<Resource>,
    /// Of each memory in the staging buffer.
    offsets: Vec<usize>,
    staging: vk::Buffer,
    mapped: *mut u8,
}

pub fn vulkan_format(format: Format) -> vk::Format {
    vk::Format::from_raw(format.vulkan() as i32)
}

/// All layers, from a level on.
pub fn subresources(layout: &ImageLayout, base_level: u32) -> vk::ImageSubresourceRange {
    let aspect_mask = match layout.format {
        format if format.is_depth() => vk::ImageAspectFlags::DEPTH,
        format if format.is_stencil() => vk::ImageAspectFlags::STENCIL,
        _ => vk::ImageAspectFlags::COLOR,
    };
    let (level_count, layer_count) = (layout.levels - base_level, layout.layers);
    vk::ImageSubresourceRange { aspect_mask, base_mip_level: base_level, level_count, base_array_layer: 0, layer_count }
}

fn uses(job: &Job) -> Vec<Uses> {
    use vk::{BufferUsageFlags as Buffer, ImageUsageFlags as Image};
    let mut all = vec![Uses::default(); job.memories.len()];
    for descriptor in job.bindings.values().flatten() {
        let Some(uses) = descriptor.memory().map(|memory| &mut all[memory.index()]) else { continue };
        match *descriptor {
            Descriptor::Buffer { storage: true, .. } => uses.buffer |= Buffer::STORAGE_BUFFER,
            Descriptor::Buffer { .. } => uses.buffer |= Buffer::UNIFORM_BUFFER,
            Descriptor::TexelBuffer { storage: true, .. } => uses.buffer |= Buffer::STORAGE_TEXEL_BUFFER,
            Descriptor::TexelBuffer { .. } => uses.buffer |= Buffer::UNIFORM_TEXEL_BUFFER,
            Descriptor::Image { view, storage, .. } => {
                uses.image |= if storage { Image::STORAGE } else { Image::SAMPLED };
                uses.dim = uses.dim.filter(|&dim| dim == Dim::Cube).or(Some(view.dim));
            }
            Descriptor::Sampler(_) => {}
        }
    }
    for address in &job.addresses {
        all[address.target.memory.index()].buffer |= Buffer::SHADER_DEVICE_ADDRESS | Buffer::STORAGE_BUFFER;
    }
    all
}

struct Allocator<'a> {
    context: &'a Context,
    objects: &'a mut Objects,
}

impl Allocator<'_> {
    /// Of the first type that has one of these sets of properties, the earlier the better.
    fn allocate(
        &mut self,
        requirements: vk::MemoryRequirements,
        choices: [vk::MemoryPropertyFlags; 2],
        addressed: bool,
    ) -> Result<vk::DeviceMemory, Error> {
        let (api, types) = (&self.context.api, &self.context.physical.memory);
        let allowed = (0..types.memory_type_count).filter(|index| requirements.memory_type_bits >> index & 1 == 1);
        let having = |flags| allowed.clone().find(|&it| types.memory_types[it as usize].property_flags.contains(flags));
        let flags =
            vk::MemoryAllocateFlagsInfo { flags: vk::MemoryAllocateFlags::DEVICE_ADDRESS, ..Default::default() };
        let info = vk::MemoryAllocateInfo {
            next: if addressed { (&raw const flags).cast() } else { ptr::null() },
            allocation_size: requirements.size,
            memory_type_index: choices
                .into_iter()
                .find_map(having)
                .ok_or_else(|| self.context.lacks("suitable memory"))?,
            ..Default::default()
        };
        // SAFETY: `flags` outlives the call.
        unsafe { self.objects.create(api.allocate_memory, api.free_memory, &info, "allocate memory") }
    }

    fn buffer(
        &mut self,
        len: usize,
        usage: vk::BufferUsageFlags,
        choices: [vk::MemoryPropertyFlags; 2],
    ) -> Result<(vk::Buffer, vk::DeviceMemory), Error> {
        let Context { api, device, .. } = self.context;
        let usage = usage | vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo { size: len.max(1).next_multiple_of(4) as u64, usage, ..Default::default() };
        let mut requirements = vk::MemoryRequirements::default();
        // SAFETY: the buffer is new, and is bound once, to memory that meets its requirements.
        unsafe {
            let buffer = self.objects.create(api.create_buffer, api.destroy_buffer, &info, "create a buffer")?;
            (api.buffer_requirements)(*device, buffer, &mut requirements);
            let memory =
                self.allocate(requirements, choices, usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS))?;
            check((api.bind_buffer)(*device, buffer, memory, 0), "bind a buffer")?;
            Ok((buffer, memory))
        }
    }

    fn device_buffer(&mut self, len: usize, usage: vk::BufferUsageFlags) -> Result<Resource, Error> {
        let context = self.context;
        let commands = usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS).then_some(&context.addresses);
        let commands =
            commands.map(|it| it.as_ref().ok_or_else(|| context.lacks("buffer device addresses"))).transpose()?;
        let (buffer, _) = self.buffer(len, usage, ON_DEVICE)?;
        let info = vk::BufferDeviceAddressInfo { buffer, ..Default::default() };
        // SAFETY: the buffer and its memory were made to have an address.
        let address = commands.map(|commands| unsafe { (commands.buffer_address)(context.device, &info) });
        Ok(Resource::Buffer { buffer, address })
    }

    fn image(&mut self, layout: ImageLayout, dim: Dim, usage: vk::ImageUsageFlags) -> Result<Resource, Error> {
        let Context { api, device, instance, physical, .. } = self.context;
        let [width, height, depth] = layout.extent;
        let info = vk::ImageCreateInfo {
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
            usage: usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
            ..Default::default()
        };
        let vk::ImageCreateInfo { format, image_type, tiling, usage: all_uses, flags, .. } = info;
        let (mut most, mut requirements) = (vk::ImageFormatProperties::default(), Default::default());
        // SAFETY: it writes a live structure.
        let result = unsafe {
            (instance.api.image_format_properties)(
                physical.handle,
                format,
                image_type,
                tiling,
                all_uses,
                flags,
                &mut most,
            )
        };
        if result != vk::Result::SUCCESS
            || !layout.samples.is_power_of_two()
            || !most.sample_counts.intersects(info.samples)
        {
            let (format, samples) = (layout.format, layout.samples);
            return Err(self
                .context
                .lacks(format!("{dim} images of {format} with {samples} sample(s), for {usage:?}")));
        }
        for (wanted, most, what) in [
            (width, most.max_extent.width, "texels across this image"),
            (height, most.max_extent.height, "texels down this image"),
            (depth, most.max_extent.depth, "slices in this image"),
            (layout.layers, most.max_array_layers, "layers in this image"),
            (layout.levels, most.max_mip_levels.min(width.max(height).max(depth).ilog2() + 1), "levels in this image"),
        ] {
            self.context.limit(wanted.into(), most, what)?;
        }
        // SAFETY: the device supports this image, which is bound once, to memory that meets its requirements.
        unsafe {
            let image = self.objects.create(api.create_image, api.destroy_image, &info, "create an image")?;
            (api.image_requirements)(*device, image, &mut requirements);
            let memory = self.allocate(requirements, ON_DEVICE, false)?;
            check((api.bind_image)(*device, image, memory, 0), "bind an image")?;
            Ok(Resource::Image(image, layout))
        }
    }
}

const ON_DEVICE: [vk::MemoryPropertyFlags; 2] =
    [vk::MemoryPropertyFlags::DEVICE_LOCAL, vk::MemoryPropertyFlags::empty()];

impl Memories {
    pub fn new(context: &Context, objects: &mut Objects, job: &Job) -> Result<Self, Error> {
        let mut allocator = Allocator { context, objects };
        let (mut resources, mut offsets, mut len) = (Vec::new(), Vec::new(), 0);
        context.limit(
            job.memories.len() as u64 + 1,
            context.physical.limits.max_memory_allocation_count,
            "allocations",
        )?;
        for ((_, memory), uses) in job.memories.iter().zip(uses(job)) {
            resources.push(match (memory.image, uses.dim) {
                (Some(layout), Some(_)) if layout.samples > 1 && memory.bytes.iter().any(|&byte| byte != 0) => {
                    let label = &memory.label;
                    return Err(Error::Unsupported(format!(
                        "Vulkan cannot copy to the multisampled `{label}`; give it `zeros`"
                    )));
                }
                (Some(layout), Some(dim)) => allocator.image(layout, dim, uses.image)?,
                _ if uses.buffer.is_empty() => Resource::HostOnly,
                _ => allocator.device_buffer(memory.bytes.len(), uses.buffer)?,
            });
            offsets.push(len);
            len = (len + memory.bytes.len()).next_multiple_of(STAGING_ALIGNMENT);
        }
        let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let (staging, memory) =
            allocator.buffer(len, Default::default(), [visible | vk::MemoryPropertyFlags::HOST_CACHED, visible])?;
        let (mut mapped, flags) = (ptr::null_mut(), Default::default());
        // SAFETY: the memory is host-visible, and not yet mapped.
        let result = unsafe { (context.api.map_memory)(context.device, memory, 0, vk::WHOLE_SIZE, flags, &mut mapped) };
        check(result, "map memory")?;
        Ok(Self { resources, offsets, staging, mapped: mapped.cast() })
    }

    /// A memory's part of the staging buffer, which the device must not be using.
    pub fn staged(&mut self, job: &Job, id: MemoryId) -> &mut [u8] {
        // SAFETY: the mapping holds this memory's bytes at this offset, and lives as long as the job's objects.
        unsafe {
            std::slice::from_raw_parts_mut(self.mapped.add(self.offsets[id.index()]), job.memories[id].bytes.len())
        }
    }

    fn address(&self, id: MemoryId) -> Option<u64> {
        if let Resource::Buffer { address, .. } = self.resources[id.index()] { address } else { None }
    }

    /// Writes the job's contents and addresses to the staging buffer.
    pub fn stage(&mut self, job: &Job) {
        for (id, memory) in job.memories.iter() {
            self.staged(job, id).copy_from_slice(&memory.bytes);
        }
        for address in &job.addresses {
            let value = self.address(address.target.memory).unwrap_or(0) + address.target.offset;
            self.staged(job, address.at.memory)[address.at.offset as usize..][..8]
                .copy_from_slice(&value.to_le_bytes());
        }
    }

    pub fn contents(&mut self, job: &Job) -> Contents {
        let stored = |id: MemoryId| Stored {
            bytes: self.staged(job, id).to_vec(),
            address: self.address(id),
            known: !matches!(self.resources[id.index()], Resource::Image(_, layout) if layout.samples > 1),
        };
        Contents(job.memories.handles().map(stored).collect())
    }

    /// The changes that discard every image's contents and leave it in the general layout.
    pub fn image_barriers(&self) -> Vec<vk::ImageMemoryBarrier> {
        let barrier = |resource: &Resource| match *resource {
            Resource::Image(image, layout) => Some(vk::ImageMemoryBarrier {
                src_access_mask: vk::AccessFlags::MEMORY_WRITE,
                dst_access_mask: vk::AccessFlags::TRANSFER_WRITE,
                old_layout: vk::ImageLayout::UNDEFINED,
                new_layout: vk::ImageLayout::GENERAL,
                src_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
                dst_queue_family_index: vk::QUEUE_FAMILY_IGNORED,
                image,
                subresource_range: subresources(&layout, 0),
                ..Default::default()
            }),
            _ => None,
        };
        self.resources.iter().filter_map(barrier).collect()
    }

    /// Records copies from the staging buffer, or back to it. `commands` must be recording.
    pub unsafe fn record_copies(&self, context: &Context, job: &Job, commands: vk::CommandBuffer, upload: bool) {
        let (api, staging, general) = (&context.api, self.staging, vk::ImageLayout::GENERAL);
        for (id, memory) in job.memories.iter().filter(|(_, memory)| !memory.bytes.is_empty()) {
            let (offset, size) = (self.offsets[id.index()] as u64, memory.bytes.len() as u64);
            // SAFETY: each region lies inside its resource and inside the staging buffer.
            unsafe {
                match self.resources[id.index()] {
                    Resource::Buffer { buffer, .. } if upload => {
                        (api.copy_buffer)(
                            commands,
                            staging,
                            buffer,
                            1,
                            &vk::BufferCopy { src_offset: offset, dst_offset: 0, size },
                        );
                    }
                    Resource::Buffer { buffer, .. } => {
                        (api.copy_buffer)(
                            commands,
                            buffer,
                            staging,
                            1,
                            &vk::BufferCopy { src_offset: 0, dst_offset: offset, size },
                        );
                    }
                    Resource::Image(image, layout) if layout.samples == 1 => {
                        for region in (0..layout.levels).map(|level| level_region(&layout, level, offset)) {
                            if upload {
                                (api.copy_buffer_to_image)(commands, staging, image, general, 1, &region);
                            } else {
                                (api.copy_image_to_buffer)(commands, image, general, staging, 1, &region);
                            }
                        }
                    }
                    Resource::Image(image, layout) if upload => {
                        let all = subresources(&layout, 0);
                        if all.aspect_mask == vk::ImageAspectFlags::COLOR {
                            (api.clear_colour)(commands, image, general, &Default::default(), 1, &all);
                        } else {
                            (api.clear_depth)(commands, image, general, &Default::default(), 1, &all);
                        }
                    }
                    Resource::Image(..) | Resource::HostOnly => {}
                }
            }
        }
    }
}

fn level_region(layout: &ImageLayout, level: u32, start: u64) -> vk::BufferImageCopy {
    let vk::ImageSubresourceRange { aspect_mask, layer_count, .. } = subresources(layout, level);
    let [width, height, depth] = layout.level_extent(level);
    vk::BufferImageCopy {
        buffer_offset: start + layout.offset(level, 0),
        image_subresource: vk::ImageSubresourceLayers {
            aspect_mask,
            mip_level: level,
            base_array_layer: 0,
            layer_count,
        },
        image_extent: vk::Extent3D { width, height, depth },
        ..Default::default()
    }
}
