//! A list of commands with their memory, which any device can run.

use std::collections::BTreeMap;
use std::time::Duration;

use spirkit_ir::{Arena, Handle};
use spirkit_runtime::image::ImageLayout;
use spirkit_runtime::{BufferRange, Cancel};

use crate::{Command, ComputePass, Descriptor, DrawPass, Error, ShaderStage};

/// Commands, and all the memory that they can reach.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub commands: Vec<Command>,
    pub memories: Arena<Memory>,
    pub addresses: Vec<Address>,
    /// Memories at fixed device addresses, as a dump of the driver has them. Only the engines can run such a job.
    pub pinned: BTreeMap<u64, MemoryId>,
    /// For each command.
    pub timeout: Option<Duration>,
    /// Stops the engines when it is raised, as the timeout does by raising it.
    pub interrupt: Option<Cancel>,
}

impl Job {
    pub fn passes(&self) -> impl Iterator<Item = &ComputePass> {
        self.commands.iter().filter_map(|command| if let Command::Dispatch(pass) = command { Some(pass) } else { None })
    }

    /// Of all its commands.
    pub fn stages(&self) -> impl Iterator<Item = &ShaderStage> {
        self.commands
            .iter()
            .flat_map(|command| match command {
                Command::Dispatch(pass) => [Some(&pass.stage), None],
                Command::Draw(pass) => [Some(&pass.vertex), pass.fragment.as_ref()],
            })
            .flatten()
    }

    pub fn stages_mut(&mut self) -> impl Iterator<Item = &mut ShaderStage> {
        self.commands
            .iter_mut()
            .flat_map(|command| match command {
                Command::Dispatch(pass) => [Some(&mut pass.stage), None],
                Command::Draw(pass) => [Some(&mut pass.vertex), pass.fragment.as_mut()],
            })
            .flatten()
    }

    pub fn draws(&self) -> impl Iterator<Item = &DrawPass> {
        self.commands.iter().filter_map(|command| if let Command::Draw(pass) = command { Some(&**pass) } else { None })
    }

    /// Checks that every range, view and address lies inside its memory, which devices then rely on.
    pub fn check(&self) -> Result<(), Error> {
        let fault = |id: MemoryId, what: &str| {
            let label = self.memories.get(id).map_or("a memory that is not in the job", |memory| &memory.label);
            Err(Error::Argument(format!("`{label}` {what}")))
        };
        let holds = |id, offset: u64, size: u64| match self.memories.get(id) {
            Some(memory @ Memory { image: None, .. }) if offset.saturating_add(size) <= memory.size() => Ok(()),
            _ => fault(id, &format!("is not a buffer with {size} bytes at offset {offset}")),
        };
        for descriptor in self.commands.iter().flat_map(|command| command.bindings().values().flatten()) {
            match *descriptor {
                Descriptor::Buffer { range, dynamic_offset, .. } => {
                    let offset = range.offset.saturating_add(dynamic_offset.unwrap_or(0).into());
                    holds(range.memory, offset, range.size.unwrap_or(0))?;
                }
                Descriptor::TexelBuffer { range, .. } => holds(range.memory, range.offset, range.size.unwrap_or(0))?,
                Descriptor::Image { view, .. } => match self.memories.get(view.memory) {
                    Some(Memory { bytes, image: Some(image), .. }) if image.size() == bytes.len() as u64 => {
                        if bytes.is_empty() || view.base_level >= image.levels || image.levels > ImageLayout::MAX_LEVELS
                        {
                            return fault(view.memory, &format!("has no texels at level {}", view.base_level));
                        }
                    }
                    _ => return fault(view.memory, "does not hold exactly an image's bytes"),
                },
                Descriptor::Sampler(_) => {}
            }
        }
        for draw in self.draws() {
            draw.vertex_buffers
                .iter()
                .chain(draw.indices.iter().map(|(id, _)| id))
                .try_for_each(|&id| holds(id, 0, 0))?;
            let layout = |id| self.memories.get(id).and_then(|it| it.image.filter(|image| image.size() == it.size()));
            let samples = draw.attachments().next().and_then(|first| layout(first.memory)).map_or(1, |it| it.samples);
            for attachment in draw.attachments() {
                let resolved = attachment.resolve.map(|id| (id, 0, 1));
                for (id, level, samples) in resolved.into_iter().chain([(attachment.memory, attachment.level, samples)])
                {
                    let fits = |image: ImageLayout| {
                        let [width, height, _] = image.level_extent(level);
                        level < image.levels
                            && image.samples == samples
                            && width >= draw.size[0]
                            && height >= draw.size[1]
                    };
                    if !layout(id).is_some_and(fits) {
                        let [width, height] = draw.size;
                        return fault(id, &format!("is not an image of {width}x{height} with {samples} sample(s)"));
                    }
                }
            }
        }
        for Address { at, target } in &self.addresses {
            holds(at.memory, at.offset, 8)?;
            holds(target.memory, target.offset, 0)?;
        }
        self.pinned.values().try_for_each(|&id| holds(id, 0, 0))?;
        self.commands.iter().filter_map(Command::push_constants).try_for_each(|id| holds(id, 0, 0))
    }
}

pub type MemoryId = Handle<Memory>;

/// A buffer, an image or the push constants, as they are before the first command.
#[derive(Clone, Debug)]
pub struct Memory {
    /// What messages call it.
    pub label: String,
    pub bytes: Vec<u8>,
    /// `None` for a buffer, texel buffers included.
    pub image: Option<ImageLayout>,
    /// A buffer of the caller's, which stands in for `bytes`. Only the engines can run such a job. They change it in
    /// place, and neither restore it nor read it back.
    pub shared: Option<BufferRange>,
}

impl Memory {
    pub fn buffer(label: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self { label: label.into(), bytes, image: None, shared: None }
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.shared.as_ref().map_or(self.bytes.len() as u64, |range| range.len)
    }
}

/// A byte of a buffer or of the push constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BytePosition {
    pub memory: MemoryId,
    pub offset: u64,
}

/// Before the first command, the device writes its 64-bit address of `target` at `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub at: BytePosition,
    pub target: BytePosition,
}
