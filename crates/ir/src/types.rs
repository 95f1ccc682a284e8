//! The types of values. They have no memory layout: that belongs to pointers.

use spirkit_spirv::CooperativeMatrixUse;

use crate::scalar::Num;
use crate::{ConstantId, Handle, ImageType, LayoutId};

pub type TypeId = Handle<Type>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Scalar(Scalar),
    Vector {
        scalar: Scalar,
        size: u8,
    },
    Matrix {
        scalar: Scalar,
        columns: u8,
        rows: u8,
    },
    /// `symbolic` is the specialisation constant behind `length`, in a shader lifted with those kept.
    Array {
        element: TypeId,
        length: u32,
        symbolic: Option<ConstantId>,
    },
    /// Only pointed to, never a value.
    RuntimeArray {
        element: TypeId,
    },
    /// Structs with the same names and member types are one type, whatever their offsets.
    Struct {
        name: Option<String>,
        members: Vec<Member>,
    },
    Pointer {
        space: Space,
        layout: LayoutId,
    },
    /// A handle. SPIR-V's pointers to images and samplers lift to the handles themselves.
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    /// An array of bindings. `element` is a handle or a pointer to a block; `count` is `None` when sized at run time.
    Descriptors {
        element: TypeId,
        count: Option<u32>,
    },
    /// Spread over a subgroup. Lowered to arrays before an engine sees it.
    CooperativeMatrix {
        scalar: Scalar,
        rows: u32,
        columns: u32,
        role: CooperativeMatrixUse,
    },
}

impl Type {
    /// The component type of a scalar, vector or matrix.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            Type::Scalar(scalar)
            | Type::Vector { scalar, .. }
            | Type::Matrix { scalar, .. }
            | Type::CooperativeMatrix { scalar, .. } => Some(scalar),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: Option<String>,
    pub ty: TypeId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scalar {
    pub kind: ScalarKind,
    /// 8, 16, 32 or 64; 1 for a bool.
    pub bits: u8,
}

/// Signedness is only for people to read: as in SPIR-V, each operation says how it takes its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ScalarKind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

impl Scalar {
    pub const BOOL: Self = Self { kind: ScalarKind::Bool, bits: 1 };
    pub const I32: Self = Self { kind: ScalarKind::Signed, bits: 32 };
    pub const U32: Self = Self { kind: ScalarKind::Unsigned, bits: 32 };
    pub const U64: Self = Self { kind: ScalarKind::Unsigned, bits: 64 };
    pub const F32: Self = Self { kind: ScalarKind::Float, bits: 32 };

    pub fn is_integer(self) -> bool {
        matches!(self.kind, ScalarKind::Signed | ScalarKind::Unsigned)
    }

    pub fn num(self) -> Num {
        match self.kind {
            ScalarKind::Bool => Num::Bool,
            ScalarKind::Float => Num::float(self.bits.into()),
            ScalarKind::Signed | ScalarKind::Unsigned => Num::int(self.bits.into()),
        }
    }
}

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    Function,
    Private,
    Input,
    Output,
    Workgroup,
    /// Uniform buffers. SPIR-V's `Uniform` with `BufferBlock` lifts to [`Space::Storage`].
    Uniform,
    Storage,
    PushConstant,
    /// Buffer device addresses.
    Physical,
    /// One texel, for atomics.
    Image,
}

impl Space {
    /// Whether each invocation has a copy of its own.
    pub fn is_per_invocation(self) -> bool {
        matches!(self, Space::Function | Space::Private | Space::Input | Space::Output)
    }
}
