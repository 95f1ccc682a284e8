//! A translation, and what its host needs to know.

use spirkit_cross as cross;

use crate::mirror::mirrored_enum;
use crate::{Diagnostic, Module};

/// A shader in another language.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Translation {
    /// Its source.
    pub text: String,
    /// The name of its entry point.
    pub entry: String,
    /// The default workgroup size of a compute shader. Metal takes it from the host.
    pub workgroup_size: [u32; 3],
    /// What the host binds.
    pub resources: Vec<Resource>,
    /// The specialisation constants.
    pub constants: Vec<Constant>,
    /// Where the language promises less than the module asks, so that results may differ.
    pub warnings: Vec<Diagnostic>,
}

/// Where a module expects a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// A descriptor.
    Descriptor {
        /// Its descriptor set.
        set: u32,
        /// Its binding in that set.
        binding: u32,
    },
    /// The push constants.
    PushConstants,
}

/// Where a translation expects a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// Vulkan's set, HLSL's space, WGSL's group or the index of Metal's argument buffer; otherwise 0.
    pub group: u32,
    /// The binding, the register, or in Metal the index or the id.
    pub index: u32,
}

/// Something that the host binds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resource {
    /// Its name in the translation.
    pub name: String,
    /// What it is in the translation.
    pub kind: ResourceKind,
    /// Where the module has it, unless the translation added it. A combined image and sampler may give two resources.
    pub binding: Option<Binding>,
    /// Where the translation has it; `None` for Vulkan's push constants.
    pub slot: Option<Slot>,
    /// How many descriptors it is; `None` when the pipeline decides.
    pub count: Option<u32>,
    /// In OpenGL, for a texture that the module keeps apart from its sampler, where the module has the sampler.
    pub sampler: Option<Binding>,
    /// Which element of its array that sampler is.
    pub sampler_element: u32,
    /// In MSL, where [`ResourceKind::BufferSizes`] must hold its size, if the shader asks for it.
    pub size_index: Option<u32>,
}

/// A specialisation constant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Constant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its name in the translation.
    pub name: String,
    /// How it is given another value.
    pub set_by: SetBy,
}

mirrored_enum! {
    /// What a [`Resource`] is.
    ResourceKind of cross::ResourceKind;
    UniformBuffer "A uniform or constant buffer, which is also what push constants become outside Vulkan.";
    StorageBuffer "A storage buffer that may be written.";
    ReadOnlyBuffer "A storage buffer that is only read.";
    PushConstants "Vulkan's push constants.";
    Texture "A sampled image or a uniform texel buffer.";
    StorageImage "A storage image or a storage texel buffer.";
    Sampler "A sampler.";
    CombinedSampler "GLSL's texture with its sampler.";
    BufferSizes "For Metal, an array of 32-bit sizes in bytes, each at its buffer's `size_index`.";
    WorkgroupCount "For HLSL, a constant buffer with the dispatch's three workgroup counts.";
    DrawBases "A uniform buffer with the draw's base vertex and base instance, as two signed words.";
    AccelerationStructure "What rays are traced through.";
    BufferTable "For Metal, a buffer with the address of each of an array of buffers, or the id of each acceleration structure.";
    TextureTable "For Metal, a buffer with the resource id of each of an array of textures.";
    SamplerTable "For Metal, a buffer with the resource id of each of an array of samplers.";
}

mirrored_enum! {
    /// How a [`Constant`] is given another value.
    SetBy of cross::SetBy;
    Pipeline "The pipeline, under the same id: a specialisation constant, a function constant or an override.";
    Macro "Defining the macro `SPEC_CONSTANT_<id>`.";
    Editing "Editing the text. WGSL cannot size every array by an override.";
}

impl Translation {
    pub(super) fn new(translation: cross::Translation, module: &Module) -> Self {
        let cross::Translation { source, entry, workgroup_size, resources, constants, warnings, .. } = translation;
        let resources = resources.into_iter().map(|resource| Resource {
            name: resource.name,
            kind: ResourceKind::new(resource.kind),
            binding: resource.source.map(Binding::new),
            slot: resource.slot.map(|slot| Slot { group: slot.group, index: slot.index }),
            count: resource.count,
            sampler: resource.sampler.map(Binding::new),
            sampler_element: resource.sampler_element,
            size_index: resource.size_index,
        });
        let constants =
            constants.into_iter().map(|it| Constant { id: it.id, name: it.name, set_by: SetBy::new(it.set_by) });
        let warnings = module.locator().reports(warnings).into_iter().map(Diagnostic::new).collect();
        Self {
            text: source,
            entry,
            workgroup_size,
            resources: resources.collect(),
            constants: constants.collect(),
            warnings,
        }
    }
}

impl Binding {
    fn new(source: cross::Source) -> Self {
        match source {
            cross::Source::Binding { set, binding } => Self::Descriptor { set, binding },
            cross::Source::PushConstants => Self::PushConstants,
        }
    }
}
