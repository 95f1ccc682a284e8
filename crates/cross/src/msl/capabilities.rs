//! What Metal has.

use spirkit_ir::{Op, ScalarKind, Scope, Shader, Space};
use spirkit_spirv::{BuiltIn, ExecutionModel};

use super::{interface, memory};
use crate::ResourceKind;
use crate::passes::memory::{Access, Aliasing, AtomicMemory, MemoryModel, Rules, Untyped};
use crate::passes::slots::{Class, Numbering};
use crate::passes::{images, initializers};

pub struct Msl {
    pub stage: ExecutionModel,
    /// Only with one can a workgroup rely on seeing another's plain writes, so only then is memory marked coherent.
    /// Both take Metal 3.2.
    has_device_fence: bool,
}

pub const INITIALIZERS: initializers::Declarations =
    initializers::Declarations { zeroes_workgroup_memory: false, has_short_zeros: true };

pub const NUMBERING: Numbering = Numbering {
    class,
    capacity: |class| match class {
        Class::Sampler => 16,
        Class::Texture => 128,
        _ => 31,
    },
    groups: 1,
    shares: |kind| matches!(kind, ResourceKind::StorageBuffer | ResourceKind::ReadOnlyBuffer),
    ..Numbering::PLAIN
};

/// The classes are the argument tables.
pub fn class(kind: ResourceKind) -> Class {
    match kind {
        ResourceKind::Sampler => Class::Sampler,
        ResourceKind::Texture | ResourceKind::StorageImage | ResourceKind::CombinedSampler => Class::Texture,
        _ => Class::Buffer,
    }
}

pub fn has_built_in(built_in: BuiltIn) -> bool {
    interface::attribute(built_in).is_some() || matches!(built_in, BuiltIn::HelperInvocation | BuiltIn::SamplePosition)
}

impl Msl {
    pub fn new(shader: &Shader) -> Self {
        let is_fence = |op: &Op| matches!(op, Op::Barrier { execution: None, order } if order.scope > Scope::Workgroup);
        Self { stage: shader.entry.stage, has_device_fence: shader.insts().any(|(_, inst)| is_fence(&inst.op)) }
    }

    pub fn memory_model(&self) -> MemoryModel {
        MemoryModel {
            rules: |_| &[Rules::Metal, Rules::MetalPacked],
            built_in: |built_in| if has_built_in(built_in) { Some(ScalarKind::Unsigned) } else { None },
            aliasing: Aliasing::Casts,
            atomics: AtomicMemory::Any,
            untyped: |space| if space == Space::Workgroup { Untyped::Words } else { Untyped::Scalars },
            needs_blocks: false,
            has_offsets: false,
            has_push_constants: false,
            // Metal 3 has them.
            has_workgroup_matrices: false,
            has_coherence: self.has_device_fence,
            array_length: memory::buffer_size,
            measures_buffers: true,
        }
    }

    pub fn image_declarations(&self) -> images::Declarations {
        images::Declarations {
            keeps_depth_hint: true,
            mixes_comparisons: |_| true,
            access: match self.has_device_fence {
                true => images::least_reading,
                false => {
                    |image, allowed, used| Access { coherent: false, ..images::least_reading(image, allowed, used) }
                }
            },
        }
    }
}
