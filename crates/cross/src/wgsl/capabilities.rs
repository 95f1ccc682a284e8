//! What WGSL has.

use spirkit_ir::{Pure, ScalarKind, Shader, Space, Type};
use spirkit_spirv::{BuiltIn, ExecutionModel};

use super::memory;
use crate::passes::drawing::Bases;
use crate::passes::memory::{Aliasing, AtomicMemory, Buffers, MemoryModel, Rules, Untyped};
use crate::passes::slots::{Numbering, own_slot};
use crate::passes::{constructors, images, initializers};
use crate::{Options, Profile, Resource, ResourceKind, Slot, Source};

pub struct Wgsl {
    pub profile: Option<Profile>,
    pub stage: ExecutionModel,
}

pub const USE_WEBGPU: &str = "the profile `webgpu` has it";

pub const INITIALIZERS: initializers::Declarations =
    initializers::Declarations { zeroes_workgroup_memory: true, has_short_zeros: true };

pub const IMAGES: images::Declarations = images::Declarations {
    keeps_depth_hint: true,
    mixes_comparisons: |ty| *ty != Type::Sampler,
    access: images::least_reading,
};

pub const BASES: Bases = Bases { are_built_in: false, relative: &[] };

pub const MEMORY: MemoryModel = MemoryModel {
    rules: |space| if space == Space::Storage { &[Rules::WgslStorage] } else { &[Rules::WgslUniform] },
    built_in: |built_in| if has_built_in(built_in) { Some(ScalarKind::Unsigned) } else { None },
    aliasing: Aliasing::Merged,
    atomics: AtomicMemory::Typed,
    untyped: |_| Untyped::Words,
    buffers: Buffers::Any,
    has_offsets: false,
    has_push_constants: false,
    has_workgroup_matrices: true,
    has_coherence: false,
    array_length: memory::array_length,
    measures_buffers: false,
};

/// The stages of a pipeline share its groups, so what a drawing stage adds is numbered by what it is alone. A group
/// has a thousand bindings.
const SAMPLERS_FROM: u32 = 500;
const DRAW_BASES: u32 = 998;
const PUSH_CONSTANTS: u32 = 999;

impl Wgsl {
    pub fn new(shader: &Shader, options: &Options) -> Self {
        Self { profile: options.profile, stage: shader.entry.stage }
    }

    pub fn is_for_naga(&self) -> bool {
        self.profile == Some(Profile::Naga)
    }

    pub fn numbering(&self) -> Numbering {
        if self.stage == ExecutionModel::GLCompute {
            return Numbering::PLAIN;
        }
        let preferred = |resource: &Resource| match resource.source {
            None if resource.kind == ResourceKind::DrawBases => Some(Slot { group: 0, index: DRAW_BASES }),
            Some(Source::PushConstants) => Some(Slot { group: 0, index: PUSH_CONSTANTS }),
            _ => own_slot(resource),
        };
        Numbering { preferred, second_half_offset: Some(SAMPLERS_FROM), ..Numbering::PLAIN }
    }

    /// The directives that subgroups need, or else the help to refuse them with. The standard demands one that naga
    /// rejects, so no one text serves both.
    pub fn subgroup_directives(&self) -> Result<&'static [&'static str], &'static str> {
        match self.profile {
            Some(Profile::Naga) => Ok(&[]),
            // Tint's analysis cannot see that all of a subgroup takes the same branch.
            Some(_) => Ok(&["enable subgroups;", "diagnostic(off, subgroup_uniformity);"]),
            None => Err("choose the profile `webgpu` for browsers and Tint, or `naga` for wgpu"),
        }
    }
}

pub const SUBGROUPS: &str = "subgroups for both Tint and naga";

/// Whether it has a built-in, or a pass of its list supplies it.
pub fn has_built_in(built_in: BuiltIn) -> bool {
    let is_supplied =
        matches!(built_in, BuiltIn::PointSize | BuiltIn::PointCoord | BuiltIn::BaseVertex | BuiltIn::BaseInstance);
    is_supplied || built_in_name(built_in).is_some()
}

pub fn built_in_name(built_in: BuiltIn) -> Option<&'static str> {
    Some(match built_in {
        BuiltIn::GlobalInvocationId => "global_invocation_id",
        BuiltIn::LocalInvocationId => "local_invocation_id",
        BuiltIn::LocalInvocationIndex => "local_invocation_index",
        BuiltIn::WorkgroupId => "workgroup_id",
        BuiltIn::NumWorkgroups => "num_workgroups",
        BuiltIn::SubgroupSize => "subgroup_size",
        BuiltIn::SubgroupLocalInvocationId => "subgroup_invocation_id",
        BuiltIn::SubgroupId => "subgroup_id",
        BuiltIn::NumSubgroups => "num_subgroups",
        BuiltIn::VertexIndex => "vertex_index",
        BuiltIn::InstanceIndex => "instance_index",
        BuiltIn::Position | BuiltIn::FragCoord => "position",
        BuiltIn::ClipDistance => "clip_distances",
        BuiltIn::PrimitiveId => "primitive_index",
        BuiltIn::FrontFacing => "front_facing",
        BuiltIn::SampleId => "sample_index",
        BuiltIn::SampleMask => "sample_mask",
        BuiltIn::FragDepth => "frag_depth",
        _ => return None,
    })
}

pub fn scalar_operands(op: Pure) -> &'static [&'static [usize]] {
    if op == Pure::FMix { &[&[2]] } else { constructors::arithmetic_operands(op) }
}
