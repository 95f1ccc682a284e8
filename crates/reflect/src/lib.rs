//! The interface of a SPIR-V module: its entry points, resources, block layouts and specialisation constants. From it
//! come structures for the host program, the matching of stages, and what differs between two modules.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! ```
//! use spirkit_reflect::{ResourceKind, reflect};
//!
//! let module = spirkit_text::assemble(
//!     r#"; Version: 1.3
//!     OpEntryPoint GLCompute %main "main"
//!     OpName %Light "Light"
//!     OpMemberDecorate %Light 0 Offset 16
//!     OpDecorate %Light Block
//!     OpDecorate %light DescriptorSet 0
//!     OpDecorate %light Binding 3
//!     %float = OpTypeFloat 32
//!     %Light = OpTypeStruct %float
//!     %pointer = OpTypePointer Uniform %Light
//!     %light = OpVariable %pointer Uniform"#,
//!     &Default::default(),
//! )?
//! .into_module()?;
//!
//! let interface = reflect(&module, None)?;
//! let light = &interface.resources[0];
//! assert_eq!((light.kind, light.binding, light.block_size), (ResourceKind::UniformBuffer, Some(3), Some(20)));
//! assert!(interface.to_json().contains(r#""name" : "Light""#));
//! assert!(interface.to_table().contains("(padding)"));
//! # Ok::<(), spirkit_spirv::Diagnostic>(())
//! ```

mod constants;
mod diff;
mod entry;
mod facts;
mod host;
mod json;
mod names;
mod resource;
mod slots;
mod table;
mod types;

use spirkit_spirv::{Diagnostic, ExecutionModel, Inst, Module, Version};

pub use constants::SpecConstant;
pub use diff::{Change, Hunk, diff};
pub use entry::{EntryPoint, WorkgroupExtent};
pub use facts::{Fact, facts};
pub use host::HostStructs;
pub use resource::{Qualifier, Resource, ResourceKind};
pub use slots::{Unfed, unfed_inputs};
pub use table::table;
pub use types::Types;

/// What a module takes from and gives to the program that runs it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Interface<'m> {
    /// All of the module's, whichever one was chosen.
    pub entry_points: Vec<EntryPoint>,
    /// Those of the chosen entry point, in the module's order. Built-ins are left out, and if the entry point was
    /// named, so is what it does not use, but for its inputs and outputs.
    pub resources: Vec<Resource>,
    /// The stage of the chosen entry point.
    pub model: Option<ExecutionModel>,
    /// Those that have a `SpecId`.
    pub spec_constants: Vec<SpecConstant>,
    /// The names and sizes of the module's types.
    pub types: Types<'m>,
}

/// The interface of the entry point of that name, or of the first. The module need not be valid: the only error is
/// an entry point that it does not have.
pub fn reflect<'m>(module: &'m Module, entry: Option<&str>) -> Result<Interface<'m>, Diagnostic> {
    let mut interface = Interface::of(module, entry::choose(module, entry)?);
    // From 1.4 on, the entry point has listed its own.
    if entry.is_some() && module.version() < Version::V1_4 {
        interface.resources.retain(|resource| resource.is_used || resource.kind.is_stage_variable());
    }
    Ok(interface)
}

impl<'m> Interface<'m> {
    /// That of one of the module's `OpEntryPoint` instructions.
    pub fn of(module: &'m Module, entry: Option<Inst<'m>>) -> Self {
        let types = Types::new(module);
        Self {
            entry_points: entry::entry_points(&types),
            resources: resource::resources(&types, entry),
            model: entry.map(|entry| entry.value(0)),
            spec_constants: constants::spec_constants(&types),
            types,
        }
    }

    /// As `spirv-cross --reflect` prints it.
    pub fn to_json(&self) -> String {
        json::document(self)
    }

    /// For people: each binding, and each block's members, offsets, sizes and padding, through device addresses too.
    pub fn to_table(&self) -> String {
        table::document(self)
    }
}
