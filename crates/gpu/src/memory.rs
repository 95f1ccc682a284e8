//! A job's buffers and images on the device, and the staging buffer through which they are filled and read.

use std::ptr;

use spirkit_job::{Contents, Descriptor, Error, Job, Memory, MemoryId, Stored};
use spirkit_spirv::Dim;
use vulkanalia_sys as vk;

use crate::api::check;
use crate::buffer::{Buffer, Placement};
use crate::commands::{Direction, Recorder};
use crate::image::{self, Image};
use crate::objects::Objects;
use crate::samples::{self, SampleCopier};

/// A multiple of every texel's size.
const STAGING_ALIGNMENT: usize = 96;

#[derive(Clone, Copy)]
pub enum Resource {
    Buffer(Buffer),
    Image(Image),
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

/// The resource for a memory, with a copier if it is a multisampled image that can have one.
fn place(objects: &mut Objects, memory: &Memory, uses: Uses) -> Result<(Resource, Option<SampleCopier>), Error> {
    let Some((layout, dim)) = memory.image.zip(uses.dim) else {
        if uses.buffer.is_empty() {
            return Ok((Resource::HostOnly, None));
        }
        let buffer = Buffer::new(objects, memory.bytes.len() as u64, uses.buffer, Placement::Device)?;
        return Ok((Resource::Buffer(buffer), None));
    };
    let info = image::describe(&layout, dim, uses.image);
    if let Some((info, raw)) = samples::copyable(&objects.context, &layout, &info) {
        let image = Image::new(objects, layout, dim, &info)?;
        return Ok((Resource::Image(image), Some(SampleCopier::new(objects, image, raw)?)));
    }
    if layout.samples > 1 && memory.bytes.iter().any(|&byte| byte != 0) {
        return Err(objects
            .context
            .lacks(format!("a way to fill the multisampled `{}`; give it `zeros`", memory.label)));
    }
    Ok((Resource::Image(Image::new(objects, layout, dim, &info)?), None))
}

/// Each list is in the order of the job's memories.
pub struct Memories {
    pub resources: Vec<Resource>,
    copiers: Vec<Option<SampleCopier>>,
    /// In the staging buffer.
    offsets: Vec<usize>,
    staging: Buffer,
    mapped: *mut u8,
}

impl Memories {
    pub fn new(objects: &mut Objects, job: &Job) -> Result<Self, Error> {
        let context = objects.context.clone();
        let allocations = job.memories.len() as u64 + 1;
        context.limit(allocations, context.physical.limits.max_memory_allocation_count, "allocations")?;
        let (mut resources, mut copiers, mut offsets, mut len) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for ((_, memory), uses) in job.memories.iter().zip(uses(job)) {
            let (resource, copier) = place(objects, memory, uses)?;
            resources.push(resource);
            copiers.push(copier);
            offsets.push(len);
            len = (len + memory.bytes.len()).next_multiple_of(STAGING_ALIGNMENT);
        }
        let staging = Buffer::new(objects, len as u64, Default::default(), Placement::Host)?;
        let (map, mut mapped) = (context.api.map_memory, ptr::null_mut());
        // SAFETY: the memory is host-visible, and not yet mapped.
        let result = unsafe { map(context.device, staging.memory, 0, vk::WHOLE_SIZE, Default::default(), &mut mapped) };
        check(result, "map memory")?;
        Ok(Self { resources, copiers, offsets, staging, mapped: mapped.cast() })
    }

    /// A memory's part of the staging buffer, which the device must not be using.
    pub fn staged(&mut self, job: &Job, id: MemoryId) -> &mut [u8] {
        // SAFETY: the mapping holds this memory's bytes at this offset, and lives as long as the job's objects.
        unsafe {
            std::slice::from_raw_parts_mut(self.mapped.add(self.offsets[id.index()]), job.memories[id].bytes.len())
        }
    }

    fn address(&self, id: MemoryId) -> Option<u64> {
        if let Resource::Buffer(buffer) = self.resources[id.index()] { buffer.address } else { None }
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

    /// What the staging buffer holds.
    pub fn contents(&mut self, job: &Job) -> Contents {
        let stored = |id: MemoryId| {
            let is_multisampled = job.memories[id].image.is_some_and(|layout| layout.samples > 1);
            let known = !is_multisampled || self.copiers[id.index()].is_some();
            Stored { bytes: self.staged(job, id).to_vec(), address: self.address(id), known }
        };
        Contents(job.memories.handles().map(stored).collect())
    }

    /// Records the copying of every memory from the staging buffer.
    pub fn upload(&self, commands: &Recorder) {
        for resource in &self.resources {
            if let Resource::Image(image) = resource {
                commands.discard(image);
            }
        }
        (0..self.resources.len()).for_each(|index| self.copy(commands, MemoryId::from_index(index), Direction::In));
        commands.barrier();
        self.copiers.iter().flatten().for_each(|copier| copier.record(commands, Direction::In));
    }

    /// Records the copying of every memory to the staging buffer.
    pub fn download(&self, commands: &Recorder) {
        self.copiers.iter().flatten().for_each(|copier| copier.record(commands, Direction::Out));
        commands.barrier();
        (0..self.resources.len()).for_each(|index| self.copy(commands, MemoryId::from_index(index), Direction::Out));
    }

    /// Records the copying of a buffer to the staging buffer, and then its clearing.
    pub fn drain(&self, commands: &Recorder, id: MemoryId) {
        self.copy(commands, id, Direction::Out);
        commands.barrier();
        if let Resource::Buffer(buffer) = &self.resources[id.index()] {
            commands.clear_buffer(buffer);
        }
    }

    fn copy(&self, commands: &Recorder, id: MemoryId, direction: Direction) {
        let (staging, offset) = (&self.staging, self.offsets[id.index()] as u64);
        match (&self.resources[id.index()], &self.copiers[id.index()]) {
            (Resource::Buffer(buffer), _) | (_, Some(SampleCopier { buffer, .. })) => {
                commands.copy_buffer(staging, offset, buffer, direction);
            }
            (Resource::Image(image), _) if image.layout.samples == 1 => {
                commands.copy_image(staging, offset, image, direction);
            }
            (Resource::Image(image), _) if direction == Direction::In => commands.clear_image(image),
            (Resource::Image(_) | Resource::HostOnly, _) => {}
        }
    }
}
