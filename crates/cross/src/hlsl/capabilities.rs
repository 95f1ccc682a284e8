//! What each compiler and Shader Model of HLSL has.

use spirkit_ir::{Origin, ScalarKind, Shader, Space};
use spirkit_spirv::{BuiltIn, Decoration, ExecutionModel};

use super::{interface, memory};
use crate::passes::drawing::{Bases, has_interlock};
use crate::passes::memory::{Aliasing, AtomicMemory, Buffers, MemoryModel, Rules, Untyped};
use crate::passes::slots::{Class, Numbering};
use crate::passes::{images, initializers};
use crate::refusal::{Result, refuse};
use crate::{Options, Profile, ResourceKind};

pub struct Hlsl {
    /// The Shader Model, as 50 or 60 to 68.
    pub model: u8,
    /// Whether the model is the caller's choice. Otherwise 16-bit types raise it to 6.2.
    pub is_fixed: bool,
    /// Whether the text keeps to what glslang compiles too.
    pub is_portable: bool,
    /// Whether it may use what DXC has only for Vulkan.
    pub has_addresses: bool,
    has_interlock: bool,
    pub stage: ExecutionModel,
    /// The vertex inputs' semantics that the caller chose, by location.
    pub semantics: Vec<(u32, String)>,
}

pub const USE_DXC: &str = "the profile `dxc` has it";

pub const FOR_VULKAN: &str = "Direct3D has none; the profile `dxc` writes them for Vulkan";

pub const INITIALIZERS: initializers::Declarations =
    initializers::Declarations { zeroes_workgroup_memory: false, has_short_zeros: false };

pub const IMAGES: images::Declarations = images::Declarations {
    keeps_depth_hint: false,
    mixes_comparisons: |ty| *ty != spirkit_ir::Type::Sampler,
    access: |_, allowed, _| allowed,
};

impl Hlsl {
    pub fn new(shader: &Shader, options: &Options) -> Self {
        let model = if let Some(Profile::ShaderModel(model)) = options.profile { Some(model) } else { None };
        let (stage, semantics) = (shader.entry.stage, options.semantics.clone());
        Self {
            model: model.unwrap_or(60),
            is_fixed: model.is_some(),
            is_portable: options.profile.is_none(),
            has_addresses: options.profile == Some(Profile::Dxc),
            has_interlock: has_interlock(shader),
            stage,
            semantics,
        }
    }

    pub fn is_fxc(&self) -> bool {
        self.model < 60
    }

    /// Whether it has what only DXC compiles, such as `Load<T>` and 64-bit integers.
    pub fn is_dxc(&self) -> bool {
        !self.is_fxc() && !self.is_portable
    }

    /// Whether it has a built-in in this Shader Model, or a pass of its list supplies it.
    pub fn has_built_in(&self, built_in: BuiltIn) -> bool {
        has_built_in(built_in) && interface::semantic(built_in).is_none_or(|(_, model)| model <= self.model)
    }

    pub fn memory_model(&self) -> MemoryModel {
        MemoryModel {
            rules: |space| {
                if matches!(space, Space::Uniform | Space::PushConstant) { &[Rules::ConstantBuffer] } else { &[] }
            },
            built_in: |built_in| if has_built_in(built_in) { Some(ScalarKind::Unsigned) } else { None },
            aliasing: Aliasing::Merged,
            atomics: AtomicMemory::Integers,
            // A rasteriser-ordered buffer has no `Load<T>`.
            untyped: match self.is_dxc() && !self.has_interlock {
                true => |space| {
                    if matches!(space, Space::Storage | Space::Physical) { Untyped::Vectors } else { Untyped::Words }
                },
                false => |space| if space == Space::Storage { Untyped::WordsAtOffsets } else { Untyped::Words },
            },
            buffers: Buffers::Structs,
            has_offsets: false,
            has_push_constants: false,
            has_workgroup_matrices: true,
            has_coherence: true,
            array_length: memory::buffer_size,
            measures_buffers: false,
        }
    }

    pub fn bases(&self) -> Bases {
        Bases { are_built_in: self.model >= 68, relative: &[BuiltIn::VertexIndex, BuiltIn::InstanceIndex] }
    }

    pub fn numbering(&self, shader: &Shader) -> Numbering {
        if !self.is_fxc() {
            return Numbering { class, avoids_other_classes: true, ..Numbering::PLAIN };
        }
        let capacity = |class| match class {
            Class::Buffer => 14,
            Class::Texture => 128,
            Class::Sampler => 16,
            Class::Storage | Class::Image => 64,
        };
        let outputs = shader
            .globals
            .handles()
            .filter(|&it| shader.space(it) == Some(Space::Output) && self.stage == ExecutionModel::Fragment);
        let ends = outputs.filter_map(|global| {
            let value = |decoration| shader.globals[global].decorations.value(decoration);
            Some(value(Decoration::Location)?.saturating_add(value(Decoration::Index).unwrap_or(0)).saturating_add(1))
        });
        Numbering { class, capacity, groups: 1, render_targets: ends.max().unwrap_or(0), ..Numbering::PLAIN }
    }
}

/// The same, in any Shader Model.
fn has_built_in(built_in: BuiltIn) -> bool {
    let is_supplied = matches!(built_in, BuiltIn::NumWorkgroups | BuiltIn::PointSize | BuiltIn::PointCoord);
    is_supplied || interface::semantic(built_in).is_some() || interface::function(built_in).is_some()
}

/// The classes are the letters of registers.
pub fn class(kind: ResourceKind) -> Class {
    match kind {
        ResourceKind::Sampler => Class::Sampler,
        ResourceKind::ReadOnlyBuffer
        | ResourceKind::Texture
        | ResourceKind::CombinedSampler
        | ResourceKind::AccelerationStructure => Class::Texture,
        ResourceKind::StorageBuffer | ResourceKind::StorageImage => Class::Storage,
        _ => Class::Buffer,
    }
}

pub fn check_workgroup_size(shader: &Shader) -> Result {
    let size = shader.entry.workgroup_size;
    if size.into_iter().fold(1, u32::saturating_mul) > 1024 || size[2] > 64 {
        return refuse("a workgroup of over 1024 invocations, or over 64 along z,", Origin::default());
    }
    Ok(())
}
