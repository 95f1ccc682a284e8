//! Several stages as one pipeline layout.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use spirkit_reflect::{HostStructs, ResourceKind as Kind};
use spirkit_report::report::Report;
use spirkit_spirv::{Diagnostic, Dim, Id, Op, layout};

use crate::{Error, ErrorKind, Module, Stage};

/// The stages that hand their outputs on, in order. A mesh shader takes the place of the four before it.
const GRAPHICS: [Stage; 6] = [
    Stage::Vertex,
    Stage::TessellationControl,
    Stage::TessellationEvaluation,
    Stage::Geometry,
    Stage::Mesh,
    Stage::Fragment,
];

/// The shaders that share one layout: the stages of a pipeline, or several kernels.
///
/// ```
/// # #[cfg(feature = "compile")] {
/// use spirkit::reflect::{DescriptorType, Pipeline};
/// use spirkit::{Module, Stage};
///
/// let module = Module::compile("@group(0) @binding(1) var<uniform> tint: vec4f;
///     @vertex fn place() -> @builtin(position) vec4f { return vec4f(); }
///     @fragment fn shade() -> @location(0) vec4f { return tint; }")?;
/// let pipeline = Pipeline::new().module(&module);
///
/// let tint = &pipeline.layout()?.bindings[0];
/// assert_eq!((tint.binding, tint.ty, &tint.stages[..]), (1, DescriptorType::UniformBuffer, &[Stage::Fragment][..]));
/// assert!(pipeline.rust_structs()?.contains("pub struct Tint"));
/// # }
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Pipeline {
    /// Each module with the name of its entry point, or none for all of them.
    shaders: Vec<(Module, Option<String>)>,
}

/// What `vkCreateDescriptorSetLayout` and `vkCreatePipelineLayout` need. Only what the stages' code uses is here.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layout {
    /// The entry points, each with its name.
    pub stages: Vec<(Stage, String)>,
    /// By set, then by binding.
    pub bindings: Vec<Descriptor>,
    /// Each stage is in one at most.
    pub push_constants: Vec<PushConstantRange>,
}

/// One binding of a descriptor set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Descriptor {
    /// Its descriptor set.
    pub set: u32,
    /// Its binding in that set.
    pub binding: u32,
    /// What the first stage that uses it calls it.
    pub name: String,
    /// What is bound there.
    pub ty: DescriptorType,
    /// The most elements that a stage declares; `None` if one leaves that to the program.
    pub count: Option<u64>,
    /// Those that use it.
    pub stages: Vec<Stage>,
    /// For a buffer: the bytes that it needs before any runtime array.
    pub min_size: Option<u64>,
}

/// A `VkDescriptorType`. Whether a buffer's offset is dynamic is the program's choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are named as Vulkan names them")]
pub enum DescriptorType {
    Sampler = 0,
    CombinedImageSampler = 1,
    SampledImage = 2,
    StorageImage = 3,
    UniformTexelBuffer = 4,
    StorageTexelBuffer = 5,
    UniformBuffer = 6,
    StorageBuffer = 7,
    InputAttachment = 10,
    AccelerationStructure = 1_000_150_000,
}

impl DescriptorType {
    /// Vulkan's name for it, after `VK_DESCRIPTOR_TYPE_`.
    pub fn vulkan_name(self) -> &'static str {
        match self {
            Self::Sampler => "SAMPLER",
            Self::CombinedImageSampler => "COMBINED_IMAGE_SAMPLER",
            Self::SampledImage => "SAMPLED_IMAGE",
            Self::StorageImage => "STORAGE_IMAGE",
            Self::UniformTexelBuffer => "UNIFORM_TEXEL_BUFFER",
            Self::StorageTexelBuffer => "STORAGE_TEXEL_BUFFER",
            Self::UniformBuffer => "UNIFORM_BUFFER",
            Self::StorageBuffer => "STORAGE_BUFFER",
            Self::InputAttachment => "INPUT_ATTACHMENT",
            Self::AccelerationStructure => "ACCELERATION_STRUCTURE_KHR",
        }
    }

    /// The one that serves both, if there is one. HLSL's texture and sampler may share a combined descriptor.
    fn with(self, other: Self) -> Option<Self> {
        let is_sampling = |ty| matches!(ty, Self::Sampler | Self::SampledImage | Self::CombinedImageSampler);
        if self == other {
            Some(self)
        } else {
            (is_sampling(self) && is_sampling(other)).then_some(Self::CombinedImageSampler)
        }
    }
}

/// A `VkPushConstantRange`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PushConstantRange {
    /// Its first byte.
    pub offset: u32,
    /// Its bytes.
    pub size: u32,
    /// Those that declare just these bytes.
    pub stages: Vec<Stage>,
}

/// One entry point.
struct Shader<'a> {
    module: &'a Module,
    stage: Stage,
    name: String,
    interface: spirkit_reflect::Interface<'a>,
}

/// A resource, in the stage that declares it.
#[derive(Clone, Copy)]
struct Declared<'a>(&'a Shader<'a>, &'a spirkit_reflect::Resource);

impl Pipeline {
    /// With no stage.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds all of a module's entry points.
    pub fn module(mut self, module: &Module) -> Self {
        self.shaders.push((module.clone(), None));
        self
    }

    /// Adds the entry point of that name.
    pub fn entry(mut self, module: &Module, name: impl Into<String>) -> Self {
        self.shaders.push((module.clone(), Some(name.into())));
        self
    }

    /// The layout that serves all the stages.
    ///
    /// # Errors
    ///
    /// [`Invalid`](ErrorKind::Invalid), with every place where they do not match: a binding that is two kinds of
    /// descriptor, a block's member that they lay out differently, or an input that the stage before does not write.
    /// [`Argument`](ErrorKind::Argument), for an entry point that is missing, or a graphics stage that is there twice.
    /// [`Unsupported`](ErrorKind::Unsupported), for all the entry points of a module that has thousands.
    pub fn layout(&self) -> Result<Layout, Error> {
        let shaders = self.shaders()?;
        let mut errors = unfed_inputs(&shaders)?;
        let mut bindings = BTreeMap::<_, (Descriptor, Vec<Declared<'_>>)>::new();
        let mut ranges = Vec::<(Stage, [u32; 2])>::new();
        let mut pushed = Vec::<Declared<'_>>::new();
        for shader in &shaders {
            for resource in shader.interface.resources.iter().filter(|resource| resource.is_used) {
                let declared = Declared(shader, resource);
                if resource.kind == Kind::PushConstants {
                    errors.extend(pushed.iter().find_map(|&earlier| declared.differing_member(earlier)));
                    pushed.push(declared);
                    match (ranges.iter_mut().find(|(stage, _)| *stage == shader.stage), declared.bytes()) {
                        (Some((_, range)), [start, end]) => *range = [range[0].min(start), range[1].max(end)],
                        (None, range) => ranges.push((shader.stage, range)),
                    }
                }
                let Some(descriptor) = declared.descriptor() else { continue };
                match bindings.entry((descriptor.set, descriptor.binding)) {
                    Entry::Vacant(slot) => _ = slot.insert((descriptor, vec![declared])),
                    Entry::Occupied(slot) => {
                        let (merged, earlier) = slot.into_mut();
                        errors.extend(merge(merged, descriptor, earlier[0], declared));
                        errors.extend(earlier.iter().find_map(|&earlier| declared.differing_member(earlier)));
                        earlier.push(declared);
                    }
                }
            }
        }
        if !errors.is_empty() {
            return Err(Error::new(ErrorKind::Invalid, errors));
        }
        let mut stages_by_range = BTreeMap::<_, Vec<_>>::new();
        ranges.into_iter().for_each(|(stage, range)| stages_by_range.entry(range).or_default().push(stage));
        let range = |([offset, end], stages): ([u32; 2], _)| PushConstantRange {
            offset,
            size: end.saturating_sub(offset),
            stages,
        };
        Ok(Layout {
            stages: shaders.iter().map(|shader| (shader.stage, shader.name.clone())).collect(),
            bindings: bindings.into_values().map(|(descriptor, _)| descriptor).collect(),
            push_constants: stages_by_range.into_iter().map(range).collect(),
        })
    }

    /// The buffers' structures as Rust, with explicit padding and assertions of every size and offset, and the
    /// resources' bindings as constants. It is fit for `include!`.
    ///
    /// # Errors
    ///
    /// [`Unsupported`](ErrorKind::Unsupported), for a layout that no structure can have; and those of
    /// [`layout`](Self::layout) for a missing entry point.
    pub fn rust_structs(&self) -> Result<String, Error> {
        Ok(self.host_structs()?.to_rust())
    }

    /// The same as a header for C and C++.
    ///
    /// # Errors
    ///
    /// Those of [`rust_structs`](Self::rust_structs).
    pub fn c_structs(&self) -> Result<String, Error> {
        Ok(self.host_structs()?.to_c())
    }

    fn host_structs(&self) -> Result<HostStructs, Error> {
        let mut structs = HostStructs::default();
        for Shader { module, interface, .. } in self.shaders()? {
            structs.add(&interface).map_err(|error| Error::refusal(module.locator().reports([error])))?;
        }
        Ok(structs)
    }

    fn shaders(&self) -> Result<Vec<Shader<'_>>, Error> {
        let mut shaders = Vec::new();
        for (module, wanted) in &self.shaders {
            let refuse = |error| Error::new(ErrorKind::Argument, module.locator().reports([error]));
            spirkit_reflect::reflect(&module.spirv, wanted.as_deref()).map_err(refuse)?;
            if wanted.is_none() {
                let unsupported = |error| Error::new(ErrorKind::Unsupported, module.locator().reports([error]));
                module.spirv.check_entry_point_count().map_err(unsupported)?;
            }
            for entry in module.spirv.entry_points() {
                let name = entry.string(2);
                if let Some(stage) = Stage::of(entry.value(0))
                    && wanted.as_ref().is_none_or(|wanted| *wanted == name)
                {
                    let interface = spirkit_reflect::Interface::of(&module.spirv, Some(entry));
                    shaders.push(Shader { module, stage, name, interface });
                }
            }
        }
        Ok(shaders)
    }
}

/// Widens `merged` to serve one more declaration, or says why it cannot.
fn merge(merged: &mut Descriptor, other: Descriptor, first: Declared<'_>, declared: Declared<'_>) -> Option<Report> {
    let Some(ty) = merged.ty.with(other.ty) else {
        let set = other.set;
        let binding = other.binding;
        let kind = |it: Declared<'_>| it.1.kind.title();
        let message = format!("set {set}, binding {binding} is both a {} and a {}", kind(first), kind(declared));
        return Some(declared.mismatch(message, Some(first)));
    };
    merged.ty = ty;
    merged.count = merged.count.zip(other.count).map(|(one, other)| one.max(other));
    merged.min_size = merged.min_size.max(other.min_size);
    if !merged.stages.contains(&declared.0.stage) {
        merged.stages.push(declared.0.stage);
    }
    None
}

fn unfed_inputs(shaders: &[Shader<'_>]) -> Result<Vec<Report>, Error> {
    let mut chain = Vec::new();
    for stage in GRAPHICS {
        let mut of_stage = shaders.iter().filter(|shader| shader.stage == stage);
        chain.extend(of_stage.next());
        if let (Some(first), Some(second)) = (chain.last(), of_stage.next()) {
            let message = format!("`{}` and `{}` are both the `{}` stage", first.name, second.name, stage.extension());
            let error = Diagnostic::error(message).with_help("choose the pipeline's entry points by name");
            return Err(Error::new(ErrorKind::Argument, vec![error.into()]));
        }
    }
    let mut errors = Vec::new();
    for (&producer, &consumer) in chain.iter().zip(chain.iter().skip(1)) {
        for unfed in spirkit_reflect::unfed_inputs(&producer.interface, &consumer.interface) {
            let input = Declared(consumer, unfed.input);
            let output = unfed.output.map(|it| Declared(producer, it));
            let what = if output.is_some() { "writes another type to" } else { "does not write" };
            let stage = producer.stage.extension();
            let location = unfed.location;
            let component = unfed.component;
            let message = format!(
                "the `{stage}` stage {what} location {location}, component {component}, which `{}` reads",
                input.name()
            );
            errors.push(input.mismatch(message, output));
        }
    }
    Ok(errors)
}

impl Declared<'_> {
    fn name(self) -> String {
        self.0.module.spirv.name(self.1.id).filter(|name| !name.is_empty()).unwrap_or_else(|| self.1.name.clone())
    }

    fn block(self) -> Id {
        self.0.interface.types.block(self.1.ty)
    }

    /// The start and the end of a block, in whole words.
    fn bytes(self) -> [u32; 2] {
        let first = layout::members(&self.0.module.spirv, self.block()).filter_map(|member| member.offset).min();
        let end = self.1.block_size.unwrap_or(0).min(1 << 31) as u32;
        [first.unwrap_or(0) / 4 * 4, end.next_multiple_of(4)]
    }

    fn descriptor(self) -> Option<Descriptor> {
        let Self(Shader { module, stage, interface, .. }, resource) = self;
        let mut image = module.spirv.def(self.block())?;
        if image.op() == Op::TypeSampledImage {
            image = module.spirv.def(image.id(0))?;
        }
        let is_texel_buffer = image.op() == Op::TypeImage && image.value::<Dim>(1) == Dim::Buffer;
        let ty = match resource.kind {
            Kind::StorageImage if is_texel_buffer => DescriptorType::StorageTexelBuffer,
            _ if is_texel_buffer => DescriptorType::UniformTexelBuffer,
            Kind::Sampler => DescriptorType::Sampler,
            Kind::CombinedImageSampler => DescriptorType::CombinedImageSampler,
            Kind::SampledImage => DescriptorType::SampledImage,
            Kind::StorageImage => DescriptorType::StorageImage,
            Kind::UniformBuffer => DescriptorType::UniformBuffer,
            Kind::StorageBuffer => DescriptorType::StorageBuffer,
            Kind::SubpassInput => DescriptorType::InputAttachment,
            Kind::AccelerationStructure => DescriptorType::AccelerationStructure,
            Kind::Input | Kind::Output | Kind::PushConstants | Kind::AtomicCounter | Kind::ShaderRecordBuffer => {
                return None;
            }
        };
        let mut lengths = interface.types.arrays(resource.ty).map(|array| interface.types.value(array.id(1)));
        Some(Descriptor {
            set: resource.set.unwrap_or(0),
            binding: resource.binding?,
            name: self.name(),
            ty,
            count: lengths.try_fold(1u64, |count, length| Some(count.saturating_mul(length?))),
            stages: vec![*stage],
            min_size: resource.block_size,
        })
    }

    /// Stages may see one buffer in different ways, but a member that has the same name in blocks of the same name is
    /// meant to be the same.
    fn differing_member(self, other: Self) -> Option<Report> {
        let members = |it: Self| -> BTreeMap<_, _> {
            let module = &*it.0.module.spirv;
            let types = &it.0.interface.types;
            let block = it.block();
            let described = |member: layout::Member| {
                let ty = types.glsl_name(member.ty);
                let size = types.size(member.ty, member.matrix);
                let name = (module.name(block)?, module.member_name(block, member.index)?);
                Some((name, format!("{size} bytes of {ty} at offset {}", member.offset?)))
            };
            layout::members(module, block).filter_map(described).collect()
        };
        let (own, others) = (members(self), members(other));
        let (name, own) = own.iter().find(|&(name, own)| others.get(name).is_some_and(|other| other != own))?;
        let message = format!("`{}.{}` is {own} here, and {} in another stage", name.0, name.1, others[name]);
        Some(self.mismatch(message, Some(other)))
    }

    /// An error at this declaration, which shows the other too.
    fn mismatch(self, message: String, other: Option<Self>) -> Report {
        let locate = |it: Self, message: String| {
            let label = format!(
                "`{}: {}`, in the `{}` stage",
                it.name(),
                it.0.interface.types.declared_name(it.1.ty),
                it.0.stage.extension()
            );
            let variable = it.0.module.spirv.def(it.1.id);
            it.0.module
                .locator()
                .report(Diagnostic::error(message).with_code("mismatch").at(variable).with_related(variable, label))
        };
        let mut report = locate(self, message);
        report.related.extend(other.and_then(|other| locate(other, String::new()).primary));
        report
    }
}
