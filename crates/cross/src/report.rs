//! A translation, and what its host needs to know.

use std::collections::BTreeSet;

use spirkit_spirv::{Diagnostic, ExecutionModel};

use crate::{Options, Slot, Source};

/// A shader in another language.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Translation {
    /// Its text.
    pub source: String,
    /// The name of its entry point.
    pub entry: String,
    /// Its stage.
    pub stage: ExecutionModel,
    /// The default workgroup size of a compute shader. Metal takes it from the host.
    pub workgroup_size: [u32; 3],
    /// What the host binds.
    pub resources: Vec<Resource>,
    /// The specialisation constants.
    pub constants: Vec<Constant>,
    /// Where the target promises less than the module asks, so that results may differ. Their code is `inexact`.
    pub warnings: Vec<Diagnostic>,
}

/// Says why, if the options move a resource that none of a program's stages has.
pub fn check_moves(stages: &[Translation], options: &Options) -> Result<(), String> {
    let placed = stages.iter().flat_map(|stage| &stage.resources).filter(|it| it.slot.is_some());
    let movable: BTreeSet<_> = placed.filter_map(|it| it.source).collect();
    let Some((source, _)) = options.remap.iter().find(|(source, _)| !movable.contains(source)) else { return Ok(()) };
    let known: Vec<_> = movable.iter().map(Source::to_string).collect();
    let known = if known.is_empty() { "none".into() } else { known.join(", ") };
    Err(format!("there is no resource to move at `{source}`; those that can be moved: {known}"))
}

/// Something that the host binds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// Its name in the translation.
    pub name: String,
    /// What it is in the translation.
    pub kind: ResourceKind,
    /// Where the module has it. A combined image and sampler may give two resources with one source.
    pub source: Option<Source>,
    /// Where the translation has it; `None` for Vulkan's push constants.
    pub slot: Option<Slot>,
    /// How many descriptors it is; `None` when the pipeline decides.
    pub count: Option<u32>,
    /// In OpenGL, for a texture that the module keeps apart from its sampler, where the module has the sampler.
    pub sampler: Option<Source>,
    /// Which element of its array that sampler is.
    pub sampler_element: u32,
    /// In MSL, where [`ResourceKind::BufferSizes`] must hold its size, if the shader asks for it.
    pub size_index: Option<u32>,
}

/// The kinds of [`Resource`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// A uniform or constant buffer, which is also what push constants become outside Vulkan.
    UniformBuffer,
    /// A storage buffer that may be written.
    StorageBuffer,
    /// A storage buffer that is only read.
    ReadOnlyBuffer,
    /// Vulkan's push constants.
    PushConstants,
    /// A sampled image or a uniform texel buffer.
    Texture,
    /// A storage image or a storage texel buffer.
    StorageImage,
    /// A sampler.
    Sampler,
    /// GLSL's texture with its sampler.
    CombinedSampler,
    /// For Metal, an array of 32-bit sizes in bytes, each at its buffer's [`size_index`](Resource::size_index).
    BufferSizes,
    /// For HLSL, a constant buffer with the dispatch's three workgroup counts.
    WorkgroupCount,
    /// A uniform buffer with the draw's base vertex and base instance, as two signed words.
    DrawBases,
    /// What rays are traced through.
    AccelerationStructure,
    /// For Metal, a buffer with the address of each of an array of buffers, or the id of each acceleration structure.
    BufferTable,
    /// For Metal, a buffer with the resource id of each of an array of textures.
    TextureTable,
    /// For Metal, a buffer with the resource id of each of an array of samplers.
    SamplerTable,
}

impl ResourceKind {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::UniformBuffer => "uniform-buffer",
            Self::StorageBuffer => "storage-buffer",
            Self::ReadOnlyBuffer => "read-only-buffer",
            Self::PushConstants => "push-constants",
            Self::Texture => "texture",
            Self::StorageImage => "storage-image",
            Self::Sampler => "sampler",
            Self::CombinedSampler => "combined-sampler",
            Self::BufferSizes => "buffer-sizes",
            Self::WorkgroupCount => "workgroup-count",
            Self::DrawBases => "draw-bases",
            Self::AccelerationStructure => "acceleration-structure",
            Self::BufferTable => "buffer-table",
            Self::TextureTable => "texture-table",
            Self::SamplerTable => "sampler-table",
        }
    }
}

/// A specialisation constant.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Constant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its name in the translation.
    pub name: String,
    /// How it is given another value.
    pub set_by: SetBy,
}

/// How a [`Constant`] is given another value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetBy {
    /// The pipeline, under the same id: a specialisation constant, a function constant or an override.
    Pipeline,
    /// Defining the macro `SPEC_CONSTANT_<id>`.
    Macro,
    /// Editing the text. WGSL cannot size every array by an override.
    Editing,
}

impl SetBy {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pipeline => "pipeline",
            Self::Macro => "macro",
            Self::Editing => "editing",
        }
    }
}
