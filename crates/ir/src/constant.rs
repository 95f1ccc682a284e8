//! Constants, specialisation constants among them.

use spirkit_spirv::Id;

use crate::{Handle, Op, TypeId};

pub type ConstantId = Handle<Constant>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub ty: TypeId,
    /// For a symbolic constant, its value when every specialisation constant has its default.
    pub value: ConstantValue,
    /// Only in a shader lifted with specialisation constants kept. A composite is symbolic through its parts.
    pub symbol: Option<Symbol>,
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantValue {
    /// Zero-extended bits; 0 or 1 for a bool.
    Scalar(u64),
    Composite(Vec<ConstantId>),
    /// A composite of zeros, or a null pointer.
    Zero,
    /// Runs as zero; the checker knows that it is undefined.
    Undefined,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// Set by the pipeline under this `SpecId`.
    Parameter(u32),
    /// `OpSpecConstantOp`.
    Computed { op: Op, args: Vec<ConstantId> },
    /// One that is only [carried](crate::OpaqueOp), by its id. Its value is its default if it is a scalar, and else undefined.
    Opaque(Id),
}
