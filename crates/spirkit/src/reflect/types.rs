//! The types of resources, with their layouts.

use std::sync::Arc;

use spirkit_reflect::Types;
use spirkit_spirv::limits::MAX_TYPE_DEPTH;
use spirkit_spirv::{Id, IdMap, Inst, NumberType, Op, layout};

/// What a variable or a member holds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Type {
    /// One number or boolean.
    Scalar(Scalar),
    /// A vector.
    #[non_exhaustive]
    Vector {
        /// The type of a component.
        scalar: Scalar,
        /// How many components it has.
        length: u32,
    },
    /// A matrix, which its [`Member`] lays out.
    #[non_exhaustive]
    Matrix {
        /// The type of a component.
        scalar: Scalar,
        /// How many columns it has.
        columns: u32,
        /// How many rows it has.
        rows: u32,
    },
    /// An array.
    #[non_exhaustive]
    Array {
        /// The type of an element.
        element: Arc<Type>,
        /// With specialisation constants at their defaults; `None` if the buffer or the pipeline decides.
        length: Option<u64>,
        /// The bytes from one element to the next, in a buffer.
        stride: Option<u32>,
    },
    /// A structure or a block.
    Struct(Arc<Struct>),
    /// A device address, of eight bytes.
    #[non_exhaustive]
    Address {},
    /// Anything else, such as an image or a sampler.
    #[non_exhaustive]
    Other {
        /// What GLSL calls it, such as `image2D`.
        name: String,
    },
}

/// A number or a boolean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are named as Rust names these types")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

const NUMBERS: [(NumberType, Scalar); 11] = [
    (NumberType::Int { width: 8, signed: true }, Scalar::I8),
    (NumberType::Int { width: 16, signed: true }, Scalar::I16),
    (NumberType::Int { width: 32, signed: true }, Scalar::I32),
    (NumberType::Int { width: 64, signed: true }, Scalar::I64),
    (NumberType::Int { width: 8, signed: false }, Scalar::U8),
    (NumberType::Int { width: 16, signed: false }, Scalar::U16),
    (NumberType::Int { width: 32, signed: false }, Scalar::U32),
    (NumberType::Int { width: 64, signed: false }, Scalar::U64),
    (NumberType::Float { width: 16, encoding: None }, Scalar::F16),
    (NumberType::Float { width: 32, encoding: None }, Scalar::F32),
    (NumberType::Float { width: 64, encoding: None }, Scalar::F64),
];

/// A structure or a block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Struct {
    /// Its name, or one made from its id.
    pub name: String,
    /// In a buffer, the bytes up to the end of its last member, with no element in a runtime array.
    pub size: u64,
    /// In the order of their declaration.
    pub members: Vec<Member>,
}

/// A member of a [`Struct`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Member {
    /// Its name, or one made from its position.
    pub name: String,
    /// What it holds.
    pub ty: Type,
    /// In a buffer, the bytes from the start of the structure.
    pub offset: Option<u32>,
    /// In a buffer, the bytes that it takes; 0 for a runtime array.
    pub size: u64,
    /// For matrices, the bytes from one column to the next, or from one row to the next.
    pub matrix_stride: Option<u32>,
    /// Whether its matrices lie row by row.
    pub row_major: bool,
}

/// Every type of a module, each made once and after its parts.
pub(super) struct TypeTable<'a> {
    types: &'a Types<'a>,
    /// With its depth, which is bounded since dropping a type recurses.
    known: IdMap<(Type, usize)>,
}

impl<'a> TypeTable<'a> {
    pub(super) fn new(types: &'a Types<'a>) -> Self {
        let mut table = Self { types, known: types.module.id_map() };
        for inst in types.module.globals().filter(|inst| inst.op().is_type()) {
            let parts = inst.operands().filter_map(|operand| table.known.get(operand.id()?));
            let depth = 1 + parts.map(|&(_, depth)| depth).max().unwrap_or(0);
            if depth <= MAX_TYPE_DEPTH
                && let Some(id) = inst.result()
                && let Some(ty) = table.describe(inst, id)
            {
                table.known.insert(id, (ty, depth));
            }
        }
        table
    }

    pub(super) fn get(&self, id: Id) -> Type {
        match self.known.get(id) {
            Some((ty, _)) => ty.clone(),
            None if self.types.pointee(id).is_some() => Type::Address {},
            None => Type::Other { name: self.types.glsl_name(id) },
        }
    }

    fn describe(&self, inst: Inst<'_>, id: Id) -> Option<Type> {
        Some(match (inst.op(), self.known.get(inst.id(0)).map(|(part, _)| part)) {
            (Op::TypeBool, _) => Type::Scalar(Scalar::Bool),
            (Op::TypeVector, Some(&Type::Scalar(scalar))) => Type::Vector { scalar, length: inst.literal(1) },
            (Op::TypeMatrix, Some(&Type::Vector { scalar, length })) => {
                Type::Matrix { scalar, columns: inst.literal(1), rows: length }
            }
            (Op::TypeArray | Op::TypeRuntimeArray, _) => Type::Array {
                element: Arc::new(self.get(inst.id(0))),
                length: self.types.value(inst.id(1)),
                stride: layout::array_stride(self.types.module, id),
            },
            (Op::TypeStruct, _) => Type::Struct(Arc::new(self.structure(id))),
            _ => Type::Scalar(NUMBERS.iter().find(|row| Some(row.0) == inst.number_type())?.1),
        })
    }

    fn structure(&self, id: Id) -> Struct {
        let members = layout::members(self.types.module, id).map(|member| Member {
            name: self.types.member_name(id, member.index),
            ty: self.get(member.ty),
            offset: member.offset,
            size: self.types.size(member.ty, member.matrix),
            matrix_stride: member.matrix.stride,
            row_major: member.matrix.row_major,
        });
        Struct { name: self.types.name(id), size: self.types.size(id, Default::default()), members: members.collect() }
    }
}
