//! The types of values. They have no memory layout: that belongs to pointers.

use std::borrow::Cow;
use std::fmt;

use spirkit_spirv::{self as spirv, CooperativeMatrixUse, Id, StorageClass};

use crate::scalar::Num;
use crate::{ConstantId, Handle, ImageType, Interner, LayoutId};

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
    /// `symbolic` is as for an array.
    Descriptors {
        element: TypeId,
        count: Option<u32>,
        symbolic: Option<ConstantId>,
    },
    /// Spread over a subgroup. Lowered to arrays before an engine sees it.
    CooperativeMatrix {
        scalar: Scalar,
        rows: u32,
        columns: u32,
        role: CooperativeMatrixUse,
    },
    /// A sampler for depth comparisons. Like the next two, it is a translation's type and meets no engine.
    ComparisonSampler,
    /// WGSL's `atomic<T>`, which only atomics reach.
    Atomic(Scalar),
    /// Metal's `packed_float3` and its kin, from which `Recast` gives the plain vector.
    PackedVector {
        scalar: Scalar,
        size: u8,
    },
    /// One that is only [carried](crate::OpaqueOp), such as a ray query or bfloat16: its declaration's opcode and id.
    Opaque {
        op: spirv::Op,
        id: Id,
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

    /// A vector, or for a size of one a scalar.
    pub fn vector(scalar: Scalar, size: u8) -> Self {
        if size == 1 { Type::Scalar(scalar) } else { Type::Vector { scalar, size } }
    }

    /// The component type and count of a scalar or vector.
    pub fn components(&self) -> Option<(Scalar, u8)> {
        match *self {
            Type::Scalar(scalar) => Some((scalar, 1)),
            Type::Vector { scalar, size } => Some((scalar, size)),
            _ => None,
        }
    }

    pub fn is_handle(&self) -> bool {
        matches!(
            self,
            Type::Image(_)
                | Type::Sampler
                | Type::ComparisonSampler
                | Type::SampledImage(_)
                | Type::Opaque { op: spirv::Op::TypeAccelerationStructureKHR, .. }
        )
    }

    /// How many parts a composite has. For a cooperative matrix: the most that one invocation can hold.
    pub fn part_count(&self) -> Option<u32> {
        match *self {
            Type::Vector { size: count, .. }
            | Type::PackedVector { size: count, .. }
            | Type::Matrix { columns: count, .. } => Some(count.into()),
            Type::Array { length, .. } => Some(length),
            Type::Struct { ref members, .. } => Some(members.len() as u32),
            Type::CooperativeMatrix { rows, columns, .. } => {
                Some(rows.saturating_mul(columns).div_ceil(SMALLEST_SUBGROUP))
            }
            _ => None,
        }
    }
}

pub(crate) const SMALLEST_SUBGROUP: u32 = 4;

impl Interner<Type> {
    /// The type of a composite's member, element, column or component. A cooperative matrix takes any index.
    pub fn part(&self, composite: &Type, index: u32) -> Option<Cow<'_, Type>> {
        let is_cooperative = matches!(composite, Type::CooperativeMatrix { .. });
        if !is_cooperative && composite.part_count().is_some_and(|count| index >= count) {
            return None;
        }
        Some(match *composite {
            Type::Vector { scalar, .. }
            | Type::PackedVector { scalar, .. }
            | Type::CooperativeMatrix { scalar, .. } => Cow::Owned(Type::Scalar(scalar)),
            Type::Matrix { scalar, rows, .. } => Cow::Owned(Type::Vector { scalar, size: rows }),
            Type::Array { element, .. } | Type::RuntimeArray { element } => Cow::Borrowed(&self[element]),
            Type::Struct { ref members, .. } => Cow::Borrowed(&self[members[index as usize].ty]),
            _ => return None,
        })
    }

    /// [`part`](Self::part), as a handle.
    pub(crate) fn intern_part(&mut self, composite: TypeId, index: u32) -> Option<TypeId> {
        match (&self[composite], self.part(&self[composite], index)?) {
            (&Type::Array { element, .. } | &Type::RuntimeArray { element }, _) => Some(element),
            (Type::Struct { members, .. }, _) => Some(members[index as usize].ty),
            (_, part) => {
                let part = part.into_owned();
                Some(self.intern(part))
            }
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
    /// One that is only [carried](crate::OpaqueOp), such as a ray's payload.
    Other(StorageClass),
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Space::Other(class) => class.fmt(f),
            own => write!(f, "{own:?}"),
        }
    }
}

impl Space {
    /// Whether each invocation has a copy of its own.
    pub fn is_per_invocation(self) -> bool {
        matches!(self, Space::Function | Space::Private | Space::Input | Space::Output)
    }
}
