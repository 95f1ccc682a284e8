//! Facts about every type, worked out once and in order, so that no rule recurses or meets a cycle.

use std::ops::BitOr;

use spirkit_spirv::{Decoration, FPEncoding, Id, IdMap, Inst, Module, Op, StorageClass};

/// What a number or a boolean is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    None,
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// What a type is or has somewhere in it, not looking through pointers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Holds(u32);

impl Holds {
    pub const NOTHING: Self = Self(0);
    pub const BOOL: Self = Self(1);
    pub const INT8: Self = Self(1 << 1);
    pub const INT16: Self = Self(1 << 2);
    pub const FLOAT16: Self = Self(1 << 3);
    pub const BFLOAT16: Self = Self(1 << 4);
    pub const FLOAT8: Self = Self(1 << 5);
    /// An image, a sampler or a sampled image.
    pub const TEXTURE: Self = Self(1 << 6);
    /// Any other opaque type.
    pub const OPAQUE: Self = Self(1 << 7);
    pub const RUNTIME_ARRAY: Self = Self(1 << 8);
    pub const COOPERATIVE_MATRIX: Self = Self(1 << 9);
    pub const VECTOR_BY_ID: Self = Self(1 << 10);
    pub const PHYSICAL_POINTER: Self = Self(1 << 11);
    /// A structure decorated `Block` or `BufferBlock`.
    pub const BLOCK: Self = Self(1 << 12);
    /// `Offset`, `ArrayStride`, `MatrixStride` or a block.
    pub const LAYOUT: Self = Self(1 << 13);
    /// Something for which there is no `OpConstantNull`.
    pub const NO_NULL: Self = Self(1 << 14);
    pub const DESCRIPTOR: Self = Self(1 << 15);
    /// A structure with a built-in member.
    pub const BUILT_IN: Self = Self(1 << 16);
    /// A boolean outside any built-in member.
    pub const USER_BOOL: Self = Self(1 << 17);

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Holds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy)]
pub struct Facts {
    pub id: Id,
    /// The opcode that declares it, or `OpNop` if the id is no type.
    pub op: Op,
    /// For a scalar, or a vector or matrix of any kind: what its scalars are.
    pub scalar: Scalar,
    /// The bits in each of those scalars.
    pub width: u32,
    /// Components, columns, elements or members; 1 for a scalar; 0 if it is not known.
    pub count: u32,
    /// For a pointer.
    pub storage: Option<StorageClass>,
    /// How deeply structures nest in it.
    pub depth: u32,
    /// The bytes of its widest scalar or address.
    pub widest: u32,
    pub contents: Holds,
    /// Whether `OpTypeForwardPointer` announces it.
    pub is_forward: bool,
    /// A composite's element, or a pointer's pointee.
    pub(super) inner: Id,
    /// What is left when all arrays are taken off.
    pub(super) innermost: Id,
}

const NO_TYPE: Facts = Facts {
    id: Id(0),
    op: Op::Nop,
    scalar: Scalar::None,
    width: 0,
    count: 0,
    storage: None,
    depth: 0,
    widest: 0,
    contents: Holds::NOTHING,
    is_forward: false,
    inner: Id(0),
    innermost: Id(0),
};

pub struct Types {
    positions: IdMap<u32>,
    facts: Vec<Facts>,
}

impl Types {
    pub fn new(module: &Module) -> Self {
        let mut types = Self { positions: module.id_map(), facts: Vec::new() };
        for inst in module.globals() {
            let facts = match inst.result() {
                Some(id) if inst.op().is_type() => types.study(inst, id),
                None if inst.op() == Op::TypeForwardPointer
                    && module.def(inst.id(0)).is_some_and(|it| it.index() > inst.index()) =>
                {
                    Facts { is_forward: true, ..pointer(inst.id(0), Op::TypePointer, inst.value(1), Id(0)) }
                }
                _ => continue,
            };
            types.positions.insert(facts.id, types.facts.len() as u32);
            types.facts.push(facts);
        }
        types
    }

    #[inline]
    pub fn facts(&self, id: Id) -> &Facts {
        self.positions.get(id).map_or(&NO_TYPE, |&position| &self.facts[position as usize])
    }

    fn study(&self, inst: Inst<'_>, id: Id) -> Facts {
        let (module, op) = (inst.module(), inst.op());
        let plain = Facts { id, op, innermost: id, ..NO_TYPE };
        let holding = |contents| Facts { contents, ..plain };
        let number = |scalar, contents| Facts {
            scalar,
            width: inst.literal(0),
            widest: inst.literal(0) / 8,
            count: 1,
            contents,
            ..plain
        };
        // An element that is declared later is an error, and counts as no type.
        let element = self.facts(inst.id(0));
        let composite = |count, more| {
            let (contents, inner) = (element.contents | more, element.id);
            Facts { id, op, count, contents, inner, innermost: id, storage: None, is_forward: false, ..*element }
        };
        let length = || match module.def(inst.id(1)).map(Inst::op) {
            Some(Op::Constant) => module.constant_bits(inst.id(1)).and_then(|bits| bits.try_into().ok()).unwrap_or(0),
            _ => 0,
        };
        let mut facts = match op {
            Op::TypeBool => Facts { scalar: Scalar::Bool, count: 1, ..holding(Holds::BOOL | Holds::USER_BOOL) },
            Op::TypeInt => {
                let small = [(8, Holds::INT8), (16, Holds::INT16)].into_iter().find(|it| it.0 == inst.literal(0));
                number(
                    if inst.literal(1) == 0 { Scalar::Unsigned } else { Scalar::Signed },
                    small.map_or(Holds::NOTHING, |it| it.1),
                )
            }
            Op::TypeFloat => number(
                Scalar::Float,
                match inst.literal(0) {
                    8 => Holds::FLOAT8,
                    16 if inst.operand_count() > 1 && inst.value::<FPEncoding>(1) == FPEncoding::BFloat16KHR => {
                        Holds::BFLOAT16
                    }
                    16 => Holds::FLOAT16,
                    _ => Holds::NOTHING,
                },
            ),
            Op::TypeVector => composite(inst.literal(1), Holds::NOTHING),
            Op::TypeVectorIdEXT => composite(length(), Holds::VECTOR_BY_ID),
            Op::TypeMatrix => composite(inst.literal(1), Holds::NOTHING),
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => composite(0, Holds::COOPERATIVE_MATRIX),
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeNodePayloadArrayAMDX => {
                let array = if op == Op::TypeRuntimeArray {
                    composite(0, Holds::RUNTIME_ARRAY | Holds::NO_NULL)
                } else {
                    composite(length(), Holds::NOTHING)
                };
                Facts { scalar: Scalar::None, width: 0, innermost: element.innermost, ..array }
            }
            Op::TypeStruct => self.study_struct(inst, plain),
            Op::TypePointer | Op::TypeUntypedPointerKHR => {
                return Facts { is_forward: self.facts(id).is_forward, ..pointer(id, op, inst.value(0), inst.id(1)) };
            }
            Op::TypeImage | Op::TypeSampler => holding(Holds::TEXTURE | Holds::DESCRIPTOR | Holds::NO_NULL),
            Op::TypeSampledImage => Facts { inner: element.id, ..holding(Holds::TEXTURE | Holds::NO_NULL) },
            Op::TypeTensorARM => {
                let null = if inst.operand_count() > 2 { Holds::NOTHING } else { Holds::NO_NULL };
                Facts { inner: element.id, ..holding(Holds::DESCRIPTOR | null) }
            }
            Op::TypeAccelerationStructureKHR | Op::TypeBufferEXT => holding(Holds::DESCRIPTOR | Holds::NO_NULL),
            Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue => holding(Holds::OPAQUE),
            Op::TypeOpaque | Op::TypePipe | Op::TypePipeStorage | Op::TypeNamedBarrier => {
                holding(Holds::OPAQUE | Holds::NO_NULL)
            }
            _ => holding(Holds::NO_NULL),
        };
        for decorated in module.decorations(id) {
            match decorated.decoration {
                Decoration::Block | Decoration::BufferBlock if op == Op::TypeStruct => {
                    facts.contents = facts.contents | Holds::BLOCK | Holds::LAYOUT
                }
                Decoration::ArrayStride => facts.contents = facts.contents | Holds::LAYOUT,
                _ => {}
            }
        }
        facts
    }

    fn study_struct(&self, inst: Inst<'_>, mut facts: Facts) -> Facts {
        facts.count = inst.operand_count() as u32;
        facts.depth = 1;
        for (member, index) in inst.ids_from(0).map(|id| self.facts(id)).zip(0..) {
            let mut contents = member.contents;
            for decorated in inst.module().member_decorations(facts.id, index) {
                match decorated.decoration {
                    Decoration::BuiltIn => contents = Holds(contents.0 & !Holds::USER_BOOL.0) | Holds::BUILT_IN,
                    Decoration::Offset | Decoration::MatrixStride => contents = contents | Holds::LAYOUT,
                    _ => {}
                }
            }
            facts.contents = facts.contents | contents;
            facts.depth = facts.depth.max(member.depth + 1);
            facts.widest = facts.widest.max(member.widest);
        }
        facts
    }
}

fn pointer(id: Id, op: Op, class: StorageClass, pointee: Id) -> Facts {
    let contents = if class == StorageClass::PhysicalStorageBuffer {
        Holds::PHYSICAL_POINTER | Holds::NO_NULL
    } else {
        Holds::NOTHING
    };
    Facts { id, op, storage: Some(class), inner: pointee, innermost: id, widest: 8, contents, ..NO_TYPE }
}
