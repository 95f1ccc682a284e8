//! One dispatch as plain data, which any device can run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use spirkit_ir::{Arena, Binding, Handle, LiftOptions, Origin, Shader, Specialization};
use spirkit_runtime::image::{Format, ImageLayout, Sampler};
use spirkit_spirv::{Diagnostic, Dim, InstIndex, Location, Module};

use crate::interface::list;
use crate::{Error, Number};

/// A shader, all the memory that it can reach, and how many workgroups to run.
#[derive(Clone, Debug)]
pub struct Job {
    pub module: Arc<Module>,
    /// May be left out when the module has one compute entry point.
    pub entry: Option<String>,
    /// Zero-extended bits by `SpecId`.
    pub specialization: BTreeMap<u32, u64>,
    /// The device's own when `None`.
    pub subgroup_size: Option<u32>,
    /// Vulkan's `REQUIRE_FULL_SUBGROUPS`.
    pub full_subgroups: bool,
    pub groups: [u32; 3],
    pub memories: Arena<Memory>,
    /// One descriptor a binding, or an array's worth of one kind.
    pub bindings: BTreeMap<Binding, Vec<Descriptor>>,
    pub push_constants: Option<MemoryId>,
    pub addresses: Vec<Address>,
    /// Memories at fixed device addresses, as a dump of the driver has them. Only the engines can run such a job.
    pub pinned: BTreeMap<u64, MemoryId>,
    /// For each dispatch.
    pub timeout: Option<Duration>,
}

impl Job {
    /// One workgroup, with nothing bound.
    pub fn new(module: Arc<Module>) -> Self {
        Self {
            module,
            entry: None,
            specialization: BTreeMap::new(),
            subgroup_size: None,
            full_subgroups: false,
            groups: [1; 3],
            memories: Arena::default(),
            bindings: BTreeMap::new(),
            push_constants: None,
            addresses: Vec::new(),
            pinned: BTreeMap::new(),
            timeout: None,
        }
    }

    /// Sets a specialisation constant, by its `SpecId` or its name.
    pub fn specialize(&mut self, constant: &str, value: &str) -> Result<(), Error> {
        let all = spirkit_ir::spec_constants(&self.module);
        let found = all.iter().find(|it| it.name.as_deref() == Some(constant) || constant.parse() == Ok(it.id));
        let Some(found) = found else {
            let names = list(all.iter().map(|it| it.name.clone().unwrap_or_else(|| it.id.to_string())));
            return Err(Error::Argument(format!(
                "the shader has no specialisation constant `{constant}`; it has {names}"
            )));
        };
        let number = Number::parse(value).ok_or_else(|| format!("`{value}` is not a number"));
        let bits = number.and_then(|number| number.to_bits(found.scalar));
        self.specialization.insert(found.id, bits.map_err(|why| Error::Argument(format!("`{constant}`: {why}")))?);
        Ok(())
    }

    /// With the job's specialisation folded in.
    pub fn lift(&self) -> Result<Shader, Diagnostic> {
        let specialization = Specialization::Fold(self.specialization.clone().into_iter().collect());
        spirkit_ir::lift(
            &self.module,
            &LiftOptions { entry: self.entry.clone(), specialization, ..LiftOptions::default() },
        )
    }

    /// Checks that every range, view and address lies inside its memory, which devices then rely on.
    pub fn check(&self) -> Result<(), Error> {
        let fault = |id: MemoryId, what: &str| {
            let label = self.memories.get(id).map_or("a memory that is not in the job", |memory| &memory.label);
            Err(Error::Argument(format!("`{label}` {what}")))
        };
        let holds = |id, offset: u64, size: u64| match self.memories.get(id) {
            Some(Memory { bytes, image: None, .. }) if offset.saturating_add(size) <= bytes.len() as u64 => Ok(()),
            _ => fault(id, &format!("is not a buffer with {size} bytes at offset {offset}")),
        };
        for descriptor in self.bindings.values().flatten() {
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
        for Address { at, target } in &self.addresses {
            holds(at.memory, at.offset, 8)?;
            holds(target.memory, target.offset, 0)?;
        }
        self.pinned.values().try_for_each(|&id| holds(id, 0, 0))?;
        self.push_constants.map_or(Ok(()), |id| holds(id, 0, 0))
    }
}

pub(crate) fn locate(origin: Origin) -> Location {
    InstIndex(origin.instruction).into()
}

pub type MemoryId = Handle<Memory>;

/// A buffer, an image or the push constants, as they are before the dispatch.
#[derive(Clone, Debug)]
pub struct Memory {
    /// What messages call it.
    pub label: String,
    pub bytes: Vec<u8>,
    /// `None` for a buffer, texel buffers included.
    pub image: Option<ImageLayout>,
}

impl Memory {
    pub fn buffer(label: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self { label: label.into(), bytes, image: None }
    }
}

/// A part of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub memory: MemoryId,
    pub offset: u64,
    /// To the end when `None`.
    pub size: Option<u64>,
}

impl From<MemoryId> for Range {
    fn from(memory: MemoryId) -> Self {
        Self { memory, offset: 0, size: None }
    }
}

/// `storage` tells a storage buffer, texel buffer or image from a uniform or sampled one.
#[derive(Clone, Debug)]
pub enum Descriptor {
    Buffer {
        range: Range,
        storage: bool,
        dynamic_offset: Option<u32>,
    },
    TexelBuffer {
        range: Range,
        storage: bool,
        format: Format,
    },
    /// With a sampler it is a combined image and sampler.
    Image {
        view: View,
        storage: bool,
        sampler: Option<Sampler>,
    },
    Sampler(Sampler),
}

impl Descriptor {
    pub fn memory(&self) -> Option<MemoryId> {
        match self {
            Self::Buffer { range, .. } | Self::TexelBuffer { range, .. } => Some(range.memory),
            Self::Image { view, .. } => Some(view.memory),
            Self::Sampler(_) => None,
        }
    }
}

/// An image as the shader declares it: all its layers, and the levels from `base_level` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub memory: MemoryId,
    pub dim: Dim,
    pub arrayed: bool,
    pub base_level: u32,
}

/// A byte of a buffer or of the push constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub memory: MemoryId,
    pub offset: u64,
}

/// Before a dispatch, the device writes its 64-bit address of `target` at `at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub at: Place,
    pub target: Place,
}
