//! Short names of types and operations, for messages.

use std::fmt;

use super::attributes::Word;
use crate::{Op, Scalar, ScalarKind, Shader, Type, TypeId};

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            ScalarKind::Bool => f.write_str("bool"),
            ScalarKind::Signed => write!(f, "i{}", self.bits),
            ScalarKind::Unsigned => write!(f, "u{}", self.bits),
            ScalarKind::Float => write!(f, "f{}", self.bits),
        }
    }
}

impl Shader {
    /// A type as a message names it: a struct by its name alone, and a pointer without its layout.
    pub fn type_name(&self, ty: TypeId) -> String {
        match self.types[ty] {
            Type::Scalar(scalar) => scalar.to_string(),
            Type::Vector { scalar, size } => format!("vec{size}<{scalar}>"),
            Type::Matrix { scalar, columns, rows } => format!("mat{columns}x{rows}<{scalar}>"),
            Type::Array { element, length, .. } => format!("array<{}, {length}>", self.type_name(element)),
            Type::RuntimeArray { element } => format!("array<{}>", self.type_name(element)),
            Type::Struct { ref name, .. } => name.clone().unwrap_or_else(|| "struct".into()),
            Type::Pointer { space, layout } => {
                format!("ptr<{}, {}>", space.write(), self.type_name(self.layouts[layout].ty))
            }
            Type::Image(image) => format!("image<{}, {}>", image.scalar, image.dim),
            Type::Sampler => "sampler".into(),
            Type::ComparisonSampler => "comparison_sampler".into(),
            Type::SampledImage(image) => format!("sampled_image<{}, {}>", image.scalar, image.dim),
            Type::Descriptors { element, .. } => format!("descriptors<{}>", self.type_name(element)),
            Type::CooperativeMatrix { scalar, rows, columns, role } => {
                format!("cooperative<{scalar}, {rows}, {columns}, {role}>")
            }
            Type::Atomic(scalar) => format!("atomic<{scalar}>"),
            Type::PackedVector { scalar, size } => format!("packed<{scalar}, {size}>"),
            Type::Opaque { op, .. } => op.to_string(),
        }
    }
}

impl Op {
    /// Its variant's name, followed for a family of operations by the member's: `Load`, `FAdd`, `AtomicAdd`.
    pub fn name(&self) -> String {
        match self {
            Op::Pure(op) => op.name().into(),
            Op::Atomic { op, .. } => format!("Atomic{op:?}"),
            Op::Image(op) => format!("Image{}", variant(&op.kind)),
            Op::Subgroup(op) => format!("Subgroup{}", variant(op)),
            Op::Cooperative(op) => format!("Cooperative{}", variant(op)),
            Op::Graphics(op) => variant(op),
            op => variant(op),
        }
    }
}

pub(super) fn variant(value: &impl fmt::Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}
