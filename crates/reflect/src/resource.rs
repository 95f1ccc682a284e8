//! The variables that a program binds or feeds.

use std::collections::{HashMap, HashSet};

use spirkit_spirv::{
    Decoration, Dim, Id, ImageFormat, Inst, Module, Op, OperandKind, SourceLanguage, StorageClass, Version, layout,
};

use crate::types::Types;

/// What a [`Resource`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    SubpassInput,
    Input,
    Output,
    CombinedImageSampler,
    /// Or a uniform texel buffer.
    SampledImage,
    Sampler,
    /// Or a storage texel buffer.
    StorageImage,
    StorageBuffer,
    UniformBuffer,
    PushConstants,
    AtomicCounter,
    AccelerationStructure,
    ShaderRecordBuffer,
}

/// Each kind, its list in the JSON if it has one, and what the table calls it. In the JSON's order.
pub const KINDS: &[(ResourceKind, Option<&str>, &str)] = &[
    (ResourceKind::SubpassInput, Some("subpass_inputs"), "subpass input"),
    (ResourceKind::Input, Some("inputs"), "input"),
    (ResourceKind::Output, Some("outputs"), "output"),
    (ResourceKind::CombinedImageSampler, Some("textures"), "combined image sampler"),
    (ResourceKind::SampledImage, Some("separate_images"), "sampled image"),
    (ResourceKind::Sampler, Some("separate_samplers"), "sampler"),
    (ResourceKind::StorageImage, Some("images"), "storage image"),
    (ResourceKind::StorageBuffer, Some("ssbos"), "storage buffer"),
    (ResourceKind::UniformBuffer, Some("ubos"), "uniform buffer"),
    (ResourceKind::PushConstants, Some("push_constants"), "push constants"),
    (ResourceKind::AtomicCounter, Some("counters"), "atomic counter"),
    (ResourceKind::AccelerationStructure, Some("acceleration_structures"), "acceleration structure"),
    (ResourceKind::ShaderRecordBuffer, None, "shader record buffer"),
];

/// What all of a buffer's members are declared to be, or an image is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Qualifier {
    WriteOnly,
    ReadOnly,
    Restrict,
    Coherent,
    Volatile,
}

const QUALIFIERS: &[(Decoration, Qualifier)] = &[
    (Decoration::NonReadable, Qualifier::WriteOnly),
    (Decoration::NonWritable, Qualifier::ReadOnly),
    (Decoration::Restrict, Qualifier::Restrict),
    (Decoration::Coherent, Qualifier::Coherent),
    (Decoration::Volatile, Qualifier::Volatile),
];

impl Qualifier {
    /// GLSL's word for it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::WriteOnly => "writeonly",
            Self::ReadOnly => "readonly",
            Self::Restrict => "restrict",
            Self::Coherent => "coherent",
            Self::Volatile => "volatile",
        }
    }
}

/// A variable in a module's interface.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// What it is.
    pub kind: ResourceKind,
    /// As SPIRV-Cross has it: a block goes by its type's name, unless that would not tell it from another.
    pub name: String,
    /// The variable.
    pub id: Id,
    /// The type that the variable holds, any array of descriptors included.
    pub ty: Id,
    /// Its `DescriptorSet`.
    pub set: Option<u32>,
    /// Its `Binding`.
    pub binding: Option<u32>,
    /// Its `Location`.
    pub location: Option<u32>,
    /// Its `Index`, which tells the two sources of dual-source blending apart.
    pub index: Option<u32>,
    /// Whether the entry point's code mentions it.
    pub is_used: bool,
    /// The bytes up to the end of a block's last member, with no element in a runtime array.
    pub block_size: Option<u64>,
    pub qualifiers: Vec<Qualifier>,
}

impl Resource {
    /// A storage image's format as GLSL spells it, if it declares one.
    pub(crate) fn format(&self, types: &Types<'_>) -> Option<String> {
        if self.kind != ResourceKind::StorageImage {
            return None;
        }
        let image = types.module.def(types.without_arrays(self.ty))?;
        let name = match image.value(6) {
            ImageFormat::Unknown => return None,
            ImageFormat::R11fG11fB10f => "r11f_g11f_b10f".into(),
            ImageFormat(other) => OperandKind::ImageFormat.describe(other),
        };
        Some(name.to_lowercase().replace("snorm", "_snorm").replace("10a2", "10_a2"))
    }
}

/// What a structure's members say of the whole. It is worked out once, since many variables may share the type.
#[derive(Default)]
struct MemberFacts {
    has_built_in: bool,
    shared_qualifiers: Vec<Decoration>,
}

impl MemberFacts {
    fn of(module: &Module, ty: Id) -> Self {
        let count = layout::members(module, ty).count() as u32;
        let members_with =
            |decoration| (0..count).filter(|&n| module.member_decoration(ty, n, decoration).is_some()).count();
        let shared = QUALIFIERS
            .iter()
            .map(|&(decoration, _)| decoration)
            .filter(|&it| count > 0 && members_with(it) == count as usize);
        Self { has_built_in: members_with(Decoration::BuiltIn) > 0, shared_qualifiers: shared.collect() }
    }
}

pub fn resources(types: &Types<'_>, entry: Option<Inst<'_>>) -> Vec<Resource> {
    let module = types.module;
    let listed: HashSet<Id> = entry.iter().flat_map(|entry| entry.ids_from(3)).collect();
    // Before 1.4 an entry point lists only inputs and outputs, and old compilers left some of those out.
    let lists_all = entry.is_some() && module.version() >= Version::V1_4;
    let lists_stage_variables = module.entry_points().count() > 1;
    let used = entry.map(|entry| module.used_variables(entry.id(1)));
    let mut facts = HashMap::new();
    let describe = |variable: Inst<'_>| {
        let (id, ty) = (variable.result()?, variable.held_type()?);
        let element = types.without_arrays(ty);
        let kind = classify(module, variable.value(0), element)?;
        let facts = &*facts.entry(element).or_insert_with(|| MemberFacts::of(module, element));
        let has = |decoration| module.decoration(id, decoration).is_some();
        let must_be_listed = lists_all || lists_stage_variables && kind.is_stage_variable();
        if facts.has_built_in || has(Decoration::BuiltIn) || must_be_listed && !listed.contains(&id) {
            return None;
        }
        let number = |decoration| module.decoration(id, decoration).map(|it| it.literal());
        let qualifiers = QUALIFIERS.iter().filter(|(it, _)| has(*it) || facts.shared_qualifiers.contains(it));
        Some(Resource {
            kind,
            name: String::new(),
            id,
            ty,
            set: number(Decoration::DescriptorSet),
            binding: number(Decoration::Binding),
            location: number(Decoration::Location),
            index: number(Decoration::Index),
            is_used: used.as_ref().is_none_or(|ids| ids.contains(&id)),
            block_size: kind.is_buffer().then(|| types.size(element, Default::default())),
            qualifiers: qualifiers.map(|&(_, qualifier)| qualifier).collect(),
        })
    };
    let mut resources: Vec<_> = module.globals().filter_map(describe).collect();
    let by_instance = storage_buffers_go_by_instance(types);
    for resource in &mut resources {
        resource.name = name(types, resource, by_instance);
    }
    resources
}

impl ResourceKind {
    /// What people call it.
    pub fn title(self) -> &'static str {
        KINDS.iter().find(|row| row.0 == self).map_or("", |row| row.2)
    }

    pub(crate) fn is_stage_variable(self) -> bool {
        matches!(self, Self::Input | Self::Output)
    }

    pub(crate) fn is_buffer(self) -> bool {
        matches!(self, Self::StorageBuffer | Self::UniformBuffer | Self::PushConstants | Self::ShaderRecordBuffer)
    }
}

fn classify(module: &Module, class: StorageClass, element: Id) -> Option<ResourceKind> {
    let is = |decoration| module.decoration(element, decoration).is_some();
    let element = module.def(element)?;
    Some(match (class, element.op()) {
        (StorageClass::Input, _) => ResourceKind::Input,
        (StorageClass::Output, _) => ResourceKind::Output,
        (StorageClass::Uniform, _) if is(Decoration::Block) => ResourceKind::UniformBuffer,
        (StorageClass::Uniform, _) if is(Decoration::BufferBlock) => ResourceKind::StorageBuffer,
        (StorageClass::StorageBuffer, _) => ResourceKind::StorageBuffer,
        (StorageClass::PushConstant, _) => ResourceKind::PushConstants,
        (StorageClass::ShaderRecordBufferKHR, _) => ResourceKind::ShaderRecordBuffer,
        (StorageClass::AtomicCounter, _) => ResourceKind::AtomicCounter,
        (StorageClass::UniformConstant, Op::TypeImage) => match element.value(1) {
            Dim::SubpassData => ResourceKind::SubpassInput,
            _ if element.literal(5) == 2 => ResourceKind::StorageImage,
            _ => ResourceKind::SampledImage,
        },
        (StorageClass::UniformConstant, Op::TypeSampler) => ResourceKind::Sampler,
        (StorageClass::UniformConstant, Op::TypeSampledImage) => ResourceKind::CombinedImageSampler,
        (StorageClass::UniformConstant, Op::TypeAccelerationStructureKHR) => ResourceKind::AccelerationStructure,
        _ => return None,
    })
}

/// GLSL names the block. In HLSL buffers share a type, which is also the sign of it when the language is not given.
fn storage_buffers_go_by_instance(types: &Types<'_>) -> bool {
    let module = types.module;
    match module.globals().filter(|inst| inst.op() == Op::Source).last().map(|source| source.value(0)) {
        Some(SourceLanguage::GLSL | SourceLanguage::ESSL) => false,
        Some(SourceLanguage::HLSL) => true,
        _ => {
            let mut seen = HashSet::new();
            let blocks = module.globals().filter_map(|it| Some((it.value(0), types.without_arrays(it.held_type()?))));
            blocks
                .filter(|&(class, block)| classify(module, class, block) == Some(ResourceKind::StorageBuffer))
                .any(|(_, block)| !seen.insert(block))
        }
    }
}

fn name(types: &Types<'_>, resource: &Resource, by_instance: bool) -> String {
    let block = types.without_arrays(resource.ty);
    let goes_by_block = match resource.kind {
        ResourceKind::UniformBuffer => true,
        ResourceKind::StorageBuffer | ResourceKind::ShaderRecordBuffer => !by_instance,
        ResourceKind::Input | ResourceKind::Output => types.module.decoration(block, Decoration::Block).is_some(),
        _ => false,
    };
    if !goes_by_block {
        return types.name(resource.id);
    }
    let mut names = [block, resource.id].into_iter().filter_map(|id| types.module.name(id));
    names.find(|name| !name.is_empty()).unwrap_or_else(|| format!("_{}_{}", block.0, resource.id.0))
}
