//! Types: their parts, and the room that they take.

use std::collections::HashMap;

use spirkit_spirv::constants::Constants;
use spirkit_spirv::layout::{self, MatrixLayout};
use spirkit_spirv::limits::MAX_TYPE_DEPTH;
use spirkit_spirv::{Id, IdMap, Inst, Module, Op, StorageClass};

const ADDRESS_BYTES: u64 = 8;

/// One dimension of an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Literal(u64),
    /// The specialisation constant or operation that gives it.
    Specialized(Id),
    Runtime,
}

/// Nothing here recurses, or follows more than [`MAX_TYPE_DEPTH`] types: a malformed module may have a cycle.
#[derive(Debug)]
pub struct Types<'m> {
    pub module: &'m Module,
    values: Constants<'m>,
    struct_sizes: IdMap<u64>,
    /// How many structures have each name.
    namesakes: HashMap<String, usize>,
}

impl<'m> Types<'m> {
    pub fn new(module: &'m Module) -> Self {
        let values = Constants::defaults(module);
        let mut types = Self { module, values, struct_sizes: module.id_map(), namesakes: HashMap::new() };
        for id in module.globals().filter(|inst| inst.op() == Op::TypeStruct).filter_map(Inst::result) {
            let last = layout::members(module, id).max_by_key(|member| member.offset);
            let end = last.map(|it| types.size(it.ty, it.matrix).saturating_add(it.offset.unwrap_or(0).into()));
            types.struct_sizes.insert(id, end.unwrap_or(0));
            *types.namesakes.entry(types.name(id)).or_default() += 1;
        }
        types
    }

    /// A scalar constant's bits, with specialisation constants at their defaults.
    pub fn value(&self, constant: Id) -> Option<u64> {
        self.values.bits(constant)
    }

    pub fn op(&self, ty: Id) -> Op {
        self.module.def(ty).map_or(Op::Nop, Inst::op)
    }

    pub fn array(&self, ty: Id) -> Option<Inst<'m>> {
        self.module.def(ty).filter(|ty| matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray))
    }

    /// `ty` if it is an array, then each array inside it.
    pub fn arrays(&self, ty: Id) -> impl Iterator<Item = Inst<'m>> {
        std::iter::successors(self.array(ty), |array| self.array(array.id(0))).take(MAX_TYPE_DEPTH)
    }

    pub(crate) fn without_arrays(&self, ty: Id) -> Id {
        self.arrays(ty).last().map_or(ty, |array| array.id(0))
    }

    /// The block that a buffer's variable holds, or the source's own structure if the block only wraps that, as naga's do.
    pub fn block(&self, ty: Id) -> Id {
        let block = self.without_arrays(ty);
        let mut members = layout::members(self.module, block);
        match (members.next(), members.next(), self.module.name(block)) {
            (Some(only), None, None) if only.offset == Some(0) && self.op(only.ty) == Op::TypeStruct => only.ty,
            _ => block,
        }
    }

    /// Outermost first.
    pub fn lengths(&self, ty: Id) -> Vec<Length> {
        let length = |array: Inst<'_>| match (array.op(), self.op(array.id(1))) {
            (Op::TypeRuntimeArray, _) => Length::Runtime,
            (_, Op::Constant | Op::ConstantNull) => Length::Literal(self.value(array.id(1)).unwrap_or(0)),
            _ => Length::Specialized(array.id(1)),
        };
        self.arrays(ty).map(length).collect()
    }

    /// What `ty` points at, if it is a device address.
    pub fn pointee(&self, ty: Id) -> Option<Id> {
        let pointer = self.module.def(ty).filter(|ty| ty.op() == Op::TypePointer)?;
        (pointer.value::<StorageClass>(0) == StorageClass::PhysicalStorageBuffer).then(|| pointer.id(1))
    }

    /// `ty`, then what it points at through any arrays, and so on.
    pub(crate) fn through_addresses(&self, ty: Id) -> Vec<Id> {
        std::iter::successors(Some(ty), |&ty| self.pointee(self.without_arrays(ty))).take(MAX_TYPE_DEPTH).collect()
    }

    /// Every element of an array and every vector of a matrix takes its whole stride. A structure ends with its last
    /// member, and a runtime array takes nothing.
    pub fn size(&self, ty: Id, matrix: MatrixLayout) -> u64 {
        let Some(inst) = self.module.def(ty) else { return 0 };
        let scalar_size = |id| self.module.def(id).and_then(Inst::number_type).map_or(0, |it| it.width() / 8);
        let (count, each) = match inst.op() {
            Op::TypeStruct => return self.struct_sizes.get(ty).copied().unwrap_or(0),
            Op::TypePointer | Op::TypeUntypedPointerKHR => return ADDRESS_BYTES,
            Op::TypeArray => (self.value(inst.id(1)).unwrap_or(0), layout::array_stride(self.module, ty).unwrap_or(0)),
            Op::TypeMatrix => {
                let [columns, rows] = self.columns_and_rows(inst);
                (if matrix.row_major { rows } else { columns }, matrix.stride.unwrap_or(0))
            }
            Op::TypeVector | Op::TypeVectorIdEXT => (self.columns_and_rows(inst)[1], scalar_size(inst.id(0))),
            _ => (1, scalar_size(ty)),
        };
        count.saturating_mul(each.into())
    }

    /// The columns and rows of a vector or a matrix.
    pub(crate) fn columns_and_rows(&self, ty: Inst<'_>) -> [u64; 2] {
        match ty.op() {
            Op::TypeMatrix => [ty.literal(1), self.module.def(ty.id(0)).map_or(0, |it| it.literal(1))].map(u64::from),
            Op::TypeVectorIdEXT => [1, self.value(ty.id(1)).unwrap_or(0)],
            _ => [1, ty.literal(1).into()],
        }
    }

    /// Whether several structures have this name.
    pub fn is_shared(&self, name: &str) -> bool {
        self.namesakes.get(name).is_some_and(|&count| count > 1)
    }
}
