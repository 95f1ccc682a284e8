//! A job's buffers and images on the device, and the staging buffer through which they are filled and read.

use std::ops::Range;
use std::ptr;

use spirkit_job::{Contents, Descriptor, Error, Job, Memory, MemoryId, Stored};
use spirkit_spirv::Dim;
use vulkanalia_sys as vk;

use crate::api::check;
use crate::buffer::{Buffer, Placement};
use crate::commands::{Direction, Recorder};
use crate::image::{self, Image};
use crate::objects::Objects;
use crate::resource::Resource;
use crate::samples::{self, SampleCopier};

/// A multiple of every texel's size, and of the 4 bytes that copies of depth and on compute queues must start at.
const STAGING_ALIGNMENT: usize = 96;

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
    for descriptor in job.commands.iter().flat_map(|command| command.bindings().values().flatten()) {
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
    for pass in job.draws() {
        pass.vertex_buffers.iter().for_each(|id| all[id.index()].buffer |= Buffer::VERTEX_BUFFER);
        pass.indices.iter().for_each(|(id, _)| all[id.index()].buffer |= Buffer::INDEX_BUFFER);
        let mut attach = |id: MemoryId, usage| {
            all[id.index()].image |= usage;
            all[id.index()].dim.get_or_insert(Dim::Dim2D);
        };
        for color in pass.colors.iter().flatten() {
            [color.memory].into_iter().chain(color.resolve).for_each(|id| attach(id, Image::COLOR_ATTACHMENT));
        }
        match (pass.depth, pass.stencil) {
            // They are copied to one image of both for the draw, and back.
            (Some(depth), Some(stencil)) => {
                [depth, stencil].iter().for_each(|it| all[it.memory.index()].buffer |= Buffer::TRANSFER_SRC);
            }
            (Some(only), None) | (None, Some(only)) => attach(only.memory, Image::DEPTH_STENCIL_ATTACHMENT),
            (None, None) => {}
        }
    }
    for address in &job.addresses {
        all[address.target.memory.index()].buffer |= Buffer::SHADER_DEVICE_ADDRESS | Buffer::STORAGE_BUFFER;
    }
    all
}

/// The resource for a memory, with a copier if it is a multisampled image that can have one.
fn create_resource(
    objects: &mut Objects,
    memory: &Memory,
    uses: Uses,
) -> Result<(Resource, Option<SampleCopier>), Error> {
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

/// A run of a memory's bytes, and where it lies in the staging buffer.
struct Piece {
    bytes: Range<usize>,
    staged_at: usize,
}

/// A job packs an image's levels, but each must be copied from an aligned offset.
fn runs(memory: &Memory) -> Vec<Range<usize>> {
    let Some(layout) = memory.image.filter(|layout| layout.samples == 1) else {
        return std::iter::once(0..memory.bytes.len()).collect();
    };
    (0..layout.levels).map(|level| layout.offset(level, 0) as usize..layout.offset(level + 1, 0) as usize).collect()
}

/// Each list is in the order of the job's memories.
pub struct Memories {
    pub resources: Vec<Resource>,
    copiers: Vec<Option<SampleCopier>>,
    pieces: Vec<Vec<Piece>>,
    staging: Buffer,
    mapped: *mut u8,
}

impl Memories {
    pub fn new(objects: &mut Objects, job: &Job) -> Result<Self, Error> {
        let context = objects.context.clone();
        let allocations = job.memories.len() as u64 + 1;
        context.limit(allocations, context.physical.limits.max_memory_allocation_count, "allocations")?;
        let (mut resources, mut copiers, mut pieces, mut len) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for ((_, memory), uses) in job.memories.iter().zip(uses(job)) {
            let (resource, copier) = create_resource(objects, memory, uses)?;
            resources.push(resource);
            copiers.push(copier);
            let mut own = Vec::new();
            for bytes in runs(memory) {
                let staged_at = len;
                len = (len + bytes.len()).next_multiple_of(STAGING_ALIGNMENT);
                own.push(Piece { bytes, staged_at });
            }
            pieces.push(own);
        }
        let staging = Buffer::new(objects, len as u64, Default::default(), Placement::Host)?;
        let (map, mut mapped) = (context.api.map_memory, ptr::null_mut());
        // SAFETY: the memory is host-visible, and not yet mapped.
        let result = unsafe { map(context.device, staging.memory, 0, vk::WHOLE_SIZE, Default::default(), &mut mapped) };
        check(result, "map memory")?;
        Ok(Self { resources, copiers, pieces, staging, mapped: mapped.cast() })
    }

    /// One piece of a memory in the staging buffer, which the device must not be using.
    fn staged_piece(&mut self, id: MemoryId, number: usize) -> &mut [u8] {
        let piece = &self.pieces[id.index()][number];
        // SAFETY: the mapping holds the piece at this offset, and lives as long as the job's objects.
        unsafe { std::slice::from_raw_parts_mut(self.mapped.add(piece.staged_at), piece.bytes.len()) }
    }

    /// All of a buffer, which is one piece.
    pub fn staged(&mut self, id: MemoryId) -> &mut [u8] {
        self.staged_piece(id, 0)
    }

    fn address(&self, id: MemoryId) -> Option<u64> {
        if let Resource::Buffer(buffer) = self.resources[id.index()] { buffer.address } else { None }
    }

    /// Writes the job's contents and addresses to the staging buffer.
    pub fn stage(&mut self, job: &Job) {
        for (id, memory) in job.memories.iter() {
            for (number, run) in runs(memory).into_iter().enumerate() {
                self.staged_piece(id, number).copy_from_slice(&memory.bytes[run]);
            }
        }
        for address in &job.addresses {
            let value = self.address(address.target.memory).unwrap_or(0) + address.target.offset;
            self.staged(address.at.memory)[address.at.offset as usize..][..8].copy_from_slice(&value.to_le_bytes());
        }
    }

    /// What the staging buffer holds.
    pub fn contents(&mut self, job: &Job) -> Contents {
        let stored = |id: MemoryId| {
            let is_multisampled = job.memories[id].image.is_some_and(|layout| layout.samples > 1);
            let known = !is_multisampled || self.copiers[id.index()].is_some();
            let mut bytes = Vec::with_capacity(job.memories[id].bytes.len());
            for number in 0..self.pieces[id.index()].len() {
                bytes.extend_from_slice(self.staged_piece(id, number));
            }
            Stored { bytes: bytes.into(), address: self.address(id), known }
        };
        Contents(job.memories.handles().map(stored).collect())
    }

    /// Records the copying of every memory from the staging buffer.
    pub fn upload(&self, commands: &Recorder) {
        for resource in &self.resources {
            if let Resource::Image(image) = resource {
                commands.discard(image.handle, image.subresources(0));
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
        let staging = &self.staging;
        let offsets: Vec<u64> = self.pieces[id.index()].iter().map(|piece| piece.staged_at as u64).collect();
        match (&self.resources[id.index()], &self.copiers[id.index()]) {
            (Resource::Buffer(buffer), _) | (_, Some(SampleCopier { buffer, .. })) => {
                commands.copy_buffer(staging, offsets[0], buffer, direction);
            }
            (Resource::Image(image), _) if image.layout.samples == 1 => {
                commands.copy_image(staging, &offsets, image, direction);
            }
            (Resource::Image(image), _) if direction == Direction::In => commands.clear_image(image),
            (Resource::Image(_) | Resource::HostOnly, _) => {}
        }
    }
}
