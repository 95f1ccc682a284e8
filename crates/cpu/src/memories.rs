//! A job's memories as the engines reach them.

use std::sync::Arc;

use spirkit_job::{Command, Contents, Descriptor, Error, Job, MemoryId, Range, Stored};
use spirkit_runtime::image::{ImageView, Subresources, Swizzle};
use spirkit_runtime::{self as runtime, AddressSpace, Bindings, BufferRange, Bytes, OutOfMemory};

fn no_room(error: OutOfMemory) -> Error {
    Error::Unsupported(error.to_string())
}

pub struct Memories {
    ranges: Vec<BufferRange>,
    bases: Vec<Option<u64>>,
    pub space: AddressSpace,
}

impl Memories {
    pub fn new(job: &Job) -> Result<Self, Error> {
        let mut ranges = Vec::new();
        for (_, memory) in job.memories.iter() {
            let range = match &memory.shared {
                Some(shared) => shared.clone(),
                None => runtime::Memory::from_bytes(&memory.bytes).map_err(no_room)?.into(),
            };
            ranges.push(BufferRange { label: Some(memory.label.as_str().into()), ..range });
        }
        let mut bases = vec![None; ranges.len()];
        let mut space = AddressSpace::default();
        for (&address, memory) in &job.pinned {
            if !space.insert_at(runtime::Address(address), ranges[memory.index()].clone()) {
                return Err(Error::Argument(format!(
                    "{address:#x} is not an address at which an allocation can start"
                )));
            }
            bases[memory.index()] = Some(address);
        }
        for target in job.addresses.iter().map(|address| address.target.memory.index()) {
            if bases[target].is_none() {
                bases[target] = Some(space.insert(ranges[target].clone()).map_err(no_room)?.0);
            }
        }
        let memories = Self { ranges, bases, space };
        memories.write_addresses(job);
        Ok(memories)
    }

    pub fn restore(&self, job: &Job) {
        for (id, memory) in job.memories.iter() {
            self.ranges[id.index()].span().write(0, &memory.bytes);
        }
        self.write_addresses(job);
    }

    fn write_addresses(&self, job: &Job) {
        for address in &job.addresses {
            let value = self.bases[address.target.memory.index()].unwrap_or(0) + address.target.offset;
            self.ranges[address.at.memory.index()].span().write(address.at.offset, &value.to_le_bytes());
        }
    }

    /// Copies nothing, once all that was bound has been dropped.
    pub fn into_contents(self, job: &Job) -> Contents {
        drop(self.space);
        let stored = job.memories.iter().zip(self.ranges).zip(self.bases).map(|(((_, memory), range), address)| {
            let known = memory.shared.is_none();
            Stored { bytes: if known { range.into() } else { Bytes::default() }, address, known }
        });
        Contents(stored.collect())
    }

    pub fn bind(&self, job: &Job, command: &Command) -> Result<Bindings, Error> {
        let mut bindings = Bindings::default();
        for (&binding, descriptors) in command.bindings() {
            let descriptors = descriptors.iter().map(|descriptor| self.descriptor(job, descriptor));
            bindings.insert_array(binding, descriptors.collect::<Result<_, _>>()?);
        }
        if let Some(id) = command.push_constants() {
            bindings.set_push_constants(&self.ranges[id.index()].span().to_vec());
        }
        Ok(bindings)
    }

    pub fn whole(&self, id: MemoryId) -> &BufferRange {
        &self.ranges[id.index()]
    }

    fn part(&self, range: Range, shift: u32) -> BufferRange {
        self.ranges[range.memory.index()].slice(range.offset + u64::from(shift), range.size.unwrap_or(u64::MAX))
    }

    fn descriptor(&self, job: &Job, descriptor: &Descriptor) -> Result<runtime::Descriptor, Error> {
        Ok(match *descriptor {
            Descriptor::Buffer { range, dynamic_offset, .. } => {
                runtime::Descriptor::Buffer(self.part(range, dynamic_offset.unwrap_or(0)))
            }
            Descriptor::TexelBuffer { range, format, .. } => {
                runtime::Descriptor::Image(Arc::new(ImageView::texel_buffer(&self.part(range, 0), format)))
            }
            Descriptor::Image { view, sampler, .. } => {
                let view = job.memories[view.memory].image.and_then(|image| {
                    let part = Subresources { levels: view.base_level..image.levels, layers: 0..image.layers };
                    ImageView::new(&self.ranges[view.memory.index()], &image, part, Swizzle::IDENTITY)
                });
                let view = Arc::new(view.ok_or_else(|| Error::Argument("an image's view lies outside it".into()))?);
                match sampler {
                    Some(sampler) => runtime::Descriptor::Combined(view, sampler),
                    None => runtime::Descriptor::Image(view),
                }
            }
            Descriptor::Sampler(sampler) => runtime::Descriptor::Sampler(sampler),
        })
    }
}
