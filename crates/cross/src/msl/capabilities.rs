//! What Metal has.

use std::cell::Cell;

use spirkit_ir::{Editor, Op, ScalarKind, Scope, Shader, Space, Type};
use spirkit_spirv::{BuiltIn, ExecutionModel};

use super::{interface, memory};
use crate::passes::memory::{Access, Aliasing, AtomicMemory, Buffers, MemoryModel, Rules, Untyped};
use crate::passes::slots::Class;
use crate::passes::{images, initializers};
use crate::print::Writer;
use crate::refusal::{Result, refuse};
use crate::{Options, Profile, ResourceKind};

/// The oldest version of Metal that is written for.
pub const OLDEST: u8 = 22;

pub struct Msl {
    pub stage: ExecutionModel,
    /// The version that the caller chose.
    version: Option<u8>,
    /// The version that the text needs so far.
    pub needed_version: Cell<u8>,
    pub has_argument_buffers: bool,
    /// Whether memory is marked coherent where the module asks.
    has_coherence: bool,
}

/// Something that came after the [`OLDEST`] version.
#[derive(Clone, Copy)]
pub enum Need {
    Helpers,
    SparseImages,
    RayQueries,
    Addresses,
    FloatAtomics,
    Tables,
    ImageAtomics,
    Fences,
    Coherence,
    Pragmas,
}

impl Need {
    /// What it is called, and the first version that has it.
    fn row(self) -> (&'static str, u8) {
        match self {
            Need::Helpers => ("helper invocations", 23),
            Need::SparseImages => ("sparse images", 23),
            Need::RayQueries => ("ray queries", 24),
            Need::Addresses => ("device addresses", 30),
            Need::FloatAtomics => ("an atomic operation on a float", 30),
            Need::Tables => ("an array of resources that is this long, or has no length,", 30),
            Need::ImageAtomics => ("an atomic operation on an image", 31),
            Need::Fences => ("a memory barrier that is not also a barrier of the workgroup", 32),
            Need::Coherence => ("coherent memory", 32),
            Need::Pragmas => ("control over fast mathematics", 32),
        }
    }
}

pub const INITIALIZERS: initializers::Declarations =
    initializers::Declarations { zeroes_workgroup_memory: false, has_short_zeros: true };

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
    pub fn new(shader: &Shader, options: &Options) -> Self {
        let version = if let Some(Profile::Metal(version)) = options.profile { Some(version) } else { None };
        // Only with a fence can a workgroup rely on seeing another's plain writes. Without one, coherence is kept where
        // the text needs Metal 3 anyway.
        let is_fence = |op: &Op| matches!(op, Op::Barrier { execution: None, order } if order.scope > Scope::Workgroup);
        let is_address = |ty: &Type| matches!(ty, Type::Pointer { space: Space::Physical, .. });
        let has_coherence = match version {
            Some(version) => version >= Need::Coherence.row().1,
            None => shader.insts_where(is_fence).next().is_some() || shader.types.iter().any(|(_, it)| is_address(it)),
        };
        let (stage, has_argument_buffers) = (shader.entry.stage, options.argument_buffers);
        Self { stage, version, needed_version: Cell::new(OLDEST), has_argument_buffers, has_coherence }
    }

    pub fn has(&self, need: Need) -> bool {
        self.version.is_none_or(|version| version >= need.row().1)
    }

    /// Raises the version that the text needs, or gives what to refuse.
    fn note(&self, need: Need) -> Result<(), &'static str> {
        let (what, since) = need.row();
        if !self.has(need) {
            return Err(what);
        }
        self.needed_version.set(self.needed_version.get().max(since));
        Ok(())
    }

    pub fn require(&self, editor: &Editor, need: Need) -> Result {
        self.note(need).or_else(|what| refuse(what, editor.origin))
    }

    /// The same, for a type or a declaration.
    pub fn need(&self, out: &mut Writer, need: Need) {
        self.note(need).unwrap_or_else(|what| out.refuse(what));
    }

    pub fn memory_model(&self) -> MemoryModel {
        MemoryModel {
            rules: |_| &[Rules::Metal, Rules::MetalPacked],
            built_in: |built_in| if has_built_in(built_in) { Some(ScalarKind::Unsigned) } else { None },
            aliasing: Aliasing::Casts,
            atomics: AtomicMemory::Any,
            untyped: |space| if space == Space::Workgroup { Untyped::Words } else { Untyped::Scalars },
            buffers: Buffers::Any,
            has_offsets: false,
            has_push_constants: false,
            // Metal 3 has them.
            has_workgroup_matrices: false,
            has_coherence: self.has_coherence,
            array_length: memory::buffer_size,
            measures_buffers: true,
        }
    }

    pub fn image_declarations(&self) -> images::Declarations {
        images::Declarations {
            keeps_depth_hint: true,
            mixes_comparisons: |_| true,
            access: match self.has_coherence {
                true => images::least_reading,
                false => {
                    |image, allowed, used| Access { coherent: false, ..images::least_reading(image, allowed, used) }
                }
            },
        }
    }
}
