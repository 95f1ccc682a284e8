//! What a module takes from and gives to the program that runs it. Needs the feature `reflect`.
//!
//! ```
//! use spirkit::reflect::{ResourceKind, Scalar, Type};
//!
//! let module = spirkit::Module::read(
//!     r#"; Version: 1.3
//!     OpEntryPoint GLCompute %main "main"
//!     OpName %Light "Light"
//!     OpMemberName %Light 0 "power"
//!     OpMemberDecorate %Light 0 Offset 16
//!     OpDecorate %Light Block
//!     OpDecorate %light DescriptorSet 0
//!     OpDecorate %light Binding 3
//!     %float = OpTypeFloat 32
//!     %Light = OpTypeStruct %float
//!     %pointer = OpTypePointer Uniform %Light
//!     %light = OpVariable %pointer Uniform"#,
//! )?;
//!
//! let light = &module.reflect().resources[0];
//! assert_eq!((light.kind, light.binding), (ResourceKind::UniformBuffer, Some(3)));
//! let Type::Struct(block) = &light.ty else { panic!("a buffer holds a structure") };
//! assert_eq!((block.size, block.members[0].offset), (20, Some(16)));
//! assert!(matches!(block.members[0].ty, Type::Scalar(Scalar::F32)));
//! # Ok::<(), spirkit::Error>(())
//! ```

mod difference;
mod pipeline;
mod types;

use spirkit_reflect::Qualifier;

pub use self::pipeline::{Descriptor, DescriptorType, Layout, Pipeline, PushConstantRange};
use self::types::TypeTable;
pub use self::types::{Member, Scalar, Struct, Type};
use crate::mirror::mirrored_enum;
use crate::{Error, ErrorKind, Module, Stage};

impl Module {
    /// The [interface](crate::reflect) of the first entry point. The module need not be valid. Needs the feature
    /// `reflect`.
    pub fn reflect(&self) -> Interface {
        spirkit_reflect::reflect(&self.spirv, None).as_ref().map(Interface::new).unwrap_or_else(|_| Interface::EMPTY)
    }

    /// The [interface](crate::reflect) of the entry point of that name. Needs the feature `reflect`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Argument`], if there is none.
    pub fn reflect_entry(&self, name: &str) -> Result<Interface, Error> {
        match spirkit_reflect::reflect(&self.spirv, Some(name)) {
            Ok(interface) => Ok(Interface::new(&interface)),
            Err(error) => Err(Error::new(ErrorKind::Argument, self.locator().reports([error]))),
        }
    }
}

/// A module's entry points, resources and specialisation constants.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Interface {
    /// All of the module's, whichever one was chosen.
    pub entry_points: Vec<EntryPoint>,
    /// Those of the chosen entry point, in the module's order, without built-ins. Unless it was chosen by name,
    /// those that it does not [use](Resource::used) may be here too.
    pub resources: Vec<Resource>,
    /// Those that a pipeline can set.
    pub constants: Vec<Constant>,
}

/// A function that a pipeline can start in.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name that a pipeline gives.
    pub name: String,
    /// Its stage; `None` for an OpenCL kernel.
    pub stage: Option<Stage>,
    /// For the stages that have workgroups, with specialisation constants at their defaults.
    pub workgroup_size: Option<[u32; 3]>,
    /// For each axis of the workgroup, the [`Constant::id`] that sets its size, if one does.
    pub workgroup_size_ids: [Option<u32>; 3],
}

/// A variable that a program binds or feeds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resource {
    /// The variable's name, or its block's if it has none.
    pub name: String,
    /// What it is.
    pub kind: ResourceKind,
    /// What it holds. An array of descriptors is a [`Type::Array`].
    pub ty: Type,
    /// Its descriptor set.
    pub set: Option<u32>,
    /// Its binding in that set.
    pub binding: Option<u32>,
    /// The location of an input or an output.
    pub location: Option<u32>,
    /// Of a fragment shader's output: which source of dual-source blending it is.
    pub index: Option<u32>,
    /// Whether the entry point's code mentions it.
    pub used: bool,
    /// Whether it is declared never to be written.
    pub read_only: bool,
    /// Whether it is declared never to be read.
    pub write_only: bool,
}

mirrored_enum! {
    /// What a [`Resource`] is.
    ResourceKind of spirkit_reflect::ResourceKind;
    UniformBuffer "A uniform buffer.";
    StorageBuffer "A storage buffer.";
    PushConstants "The push constants.";
    SampledImage "A sampled image, or a uniform texel buffer.";
    StorageImage "A storage image, or a storage texel buffer.";
    Sampler "A sampler.";
    CombinedImageSampler "An image with its sampler.";
    SubpassInput "An input attachment.";
    AccelerationStructure "An acceleration structure.";
    ShaderRecordBuffer "A record of a shader binding table.";
    AtomicCounter "An atomic counter of OpenGL.";
    Input "An input of the stage.";
    Output "An output of the stage.";
}

/// A specialisation constant.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Constant {
    /// The number by which a pipeline sets it.
    pub id: u32,
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Its type.
    pub ty: Type,
    /// The bits of its default value.
    pub default_bits: u64,
}

impl Interface {
    const EMPTY: Self = Self { entry_points: Vec::new(), resources: Vec::new(), constants: Vec::new() };

    fn new(interface: &spirkit_reflect::Interface<'_>) -> Self {
        let module = interface.types.module;
        let types = TypeTable::new(&interface.types);
        let name = |id| module.name(id).filter(|name| !name.is_empty());
        let entry_points = interface.entry_points.iter().map(|entry| EntryPoint {
            name: entry.name.clone(),
            stage: Stage::of(entry.model),
            workgroup_size: entry.workgroup_size.map(|size| size.map(|axis| axis.size)),
            workgroup_size_ids: entry.workgroup_size.unwrap_or_default().map(|axis| axis.spec_id),
        });
        let resources = interface.resources.iter().map(|resource| Resource {
            name: name(resource.id).unwrap_or_else(|| resource.name.clone()),
            kind: ResourceKind::new(resource.kind),
            ty: types.get(resource.ty),
            set: resource.set,
            binding: resource.binding,
            location: resource.location,
            index: resource.index,
            used: resource.is_used,
            read_only: resource.qualifiers.contains(&Qualifier::ReadOnly),
            write_only: resource.qualifiers.contains(&Qualifier::WriteOnly),
        });
        let constants = interface.spec_constants.iter().map(|constant| Constant {
            id: constant.spec_id,
            name: name(constant.id),
            ty: types.get(module.type_of(constant.id).unwrap_or_default()),
            default_bits: constant.default_bits,
        });
        Self { entry_points: entry_points.collect(), resources: resources.collect(), constants: constants.collect() }
    }
}
