//! Types: what GLSL calls them, and the room that they take.

use std::collections::HashMap;

use spirkit_spirv::layout::{self, MatrixLayout};
use spirkit_spirv::limits::MAX_TYPE_DEPTH;
use spirkit_spirv::{Dim, FPEncoding, Id, IdMap, Inst, Module, NumberType, Op, StorageClass};

use crate::constants::default_values;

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
    values: IdMap<u64>,
    struct_sizes: IdMap<u64>,
    /// How many structures have each name.
    namesakes: HashMap<String, usize>,
}

impl<'m> Types<'m> {
    pub fn new(module: &'m Module) -> Self {
        let values = default_values(module);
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
        self.values.get(constant).copied()
    }

    pub fn op(&self, ty: Id) -> Op {
        self.module.def(ty).map_or(Op::Nop, Inst::op)
    }

    pub fn array(&self, ty: Id) -> Option<Inst<'m>> {
        self.module.def(ty).filter(|ty| matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray))
    }

    /// `ty` if it is an array, then each array inside it.
    fn arrays(&self, ty: Id) -> impl Iterator<Item = Inst<'m>> {
        std::iter::successors(self.array(ty), |array| self.array(array.id(0))).take(MAX_TYPE_DEPTH)
    }

    pub fn without_arrays(&self, ty: Id) -> Id {
        self.arrays(ty).last().map_or(ty, |array| array.id(0))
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
    pub fn through_addresses(&self, ty: Id) -> Vec<Id> {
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
                let [columns, rows] = self.shape(inst);
                (if matrix.row_major { rows } else { columns }, matrix.stride.unwrap_or(0))
            }
            Op::TypeVector | Op::TypeVectorIdEXT => (self.shape(inst)[1], scalar_size(inst.id(0))),
            _ => (1, scalar_size(ty)),
        };
        count.saturating_mul(each.into())
    }

    /// The columns and rows of a vector or a matrix.
    fn shape(&self, ty: Inst<'_>) -> [u64; 2] {
        match ty.op() {
            Op::TypeMatrix => [ty.literal(1), self.module.def(ty.id(0)).map_or(0, |it| it.literal(1))].map(u64::from),
            Op::TypeVectorIdEXT => [1, self.value(ty.id(1)).unwrap_or(0)],
            _ => [1, ty.literal(1).into()],
        }
    }

    /// Its debug name, or `_17`.
    pub fn name(&self, id: Id) -> String {
        self.module.name(id).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("_{}", id.0))
    }

    /// Its debug name, or `_m2`.
    pub fn member_name(&self, ty: Id, member: u32) -> String {
        self.module.member_name(ty, member).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("_m{member}"))
    }

    /// The name of what is inside any arrays.
    pub fn glsl_name(&self, ty: Id) -> String {
        let id = self.without_arrays(ty);
        let Some(ty) = self.module.def(id) else { return self.name(id) };
        match ty.op() {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => self.scalar_names(id).0,
            Op::TypeVector | Op::TypeVectorIdEXT => {
                format!("{}vec{}", self.scalar_names(ty.id(0)).1, self.shape(ty)[1])
            }
            Op::TypeMatrix if self.shape(ty) == [1, 1] => {
                self.scalar_names(self.module.def(ty.id(0)).map_or(id, |column| column.id(0))).0
            }
            Op::TypeMatrix => {
                let prefix = self.module.def(ty.id(0)).map(|column| self.scalar_names(column.id(0)).1);
                let [columns, rows] = self.shape(ty);
                // glslang makes matrices of one column from HLSL.
                let shape = match columns {
                    1 => format!("vec{rows}"),
                    _ if columns == rows => format!("mat{columns}"),
                    _ => format!("mat{columns}x{rows}"),
                };
                prefix.unwrap_or_default() + &shape
            }
            Op::TypeImage => self.image_name(ty, false),
            Op::TypeSampledImage => self.module.def(ty.id(0)).map(|it| self.image_name(it, true)).unwrap_or_default(),
            Op::TypeSampler => "sampler".to_owned(),
            Op::TypeAccelerationStructureKHR => "accelerationStructureNV".to_owned(),
            Op::TypeVoid => "void".to_owned(),
            _ => self.name(id),
        }
    }

    /// [`Self::glsl_name`], with the id of a structure that shares its name, as one does for each of its layouts.
    pub fn distinct_name(&self, ty: Id) -> String {
        let name = self.glsl_name(ty);
        let is_shared = self.namesakes.get(&name).is_some_and(|&count| count > 1);
        if is_shared { format!("{name}{}", self.without_arrays(ty)) } else { name }
    }

    /// A scalar type's name, and what goes before `vec` or `image` for it.
    fn scalar_names(&self, ty: Id) -> (String, String) {
        let plain = |name: &str, prefix: &str| (name.to_owned(), prefix.to_owned());
        match self.module.def(ty).and_then(Inst::number_type) {
            Some(NumberType::Int { width: 32, signed: true }) => plain("int", "i"),
            Some(NumberType::Int { width: 32, signed: false }) => plain("uint", "u"),
            Some(NumberType::Int { width, signed: true }) => (format!("int{width}_t"), format!("i{width}")),
            Some(NumberType::Int { width, signed: false }) => (format!("uint{width}_t"), format!("u{width}")),
            Some(NumberType::Float { encoding: Some(FPEncoding::BFloat16KHR), .. }) => plain("bfloat16_t", "bf16"),
            Some(NumberType::Float { encoding: Some(FPEncoding::Float8E4M3EXT), .. }) => plain("floate4m3_t", "fe4m3"),
            Some(NumberType::Float { encoding: Some(FPEncoding::Float8E5M2EXT), .. }) => plain("floate5m2_t", "fe5m2"),
            Some(NumberType::Float { width: 32, .. }) => plain("float", ""),
            Some(NumberType::Float { width: 64, .. }) => plain("double", "d"),
            Some(NumberType::Float { width, .. }) => (format!("float{width}_t"), format!("f{width}")),
            None if self.op(ty) == Op::TypeBool => plain("bool", "b"),
            None => plain("void", ""),
        }
    }

    fn image_name(&self, image: Inst<'_>, is_combined: bool) -> String {
        let prefix = match self.module.def(image.id(0)).and_then(Inst::number_type) {
            Some(NumberType::Int { width: 64, signed }) => ["u64", "i64"][usize::from(signed)],
            Some(NumberType::Int { signed, .. }) => ["u", "i"][usize::from(signed)],
            _ => "",
        };
        let dim = image.value(1);
        let kind = match dim {
            Dim::SubpassData => "subpassInput",
            _ if image.literal(5) == 2 && !is_combined => "image",
            _ if is_combined || dim == Dim::Buffer => "sampler",
            _ => "texture",
        };
        let dim = match dim {
            Dim::Dim1D => "1D",
            Dim::Dim3D => "3D",
            Dim::Cube => "Cube",
            Dim::Rect => "2DRect",
            Dim::Buffer => "Buffer",
            Dim::SubpassData => "",
            _ => "2D",
        };
        let suffixes = [
            (image.literal(4) != 0, "MS"),
            (image.literal(3) != 0, "Array"),
            (is_combined && image.literal(2) == 1, "Shadow"),
        ];
        [prefix, kind, dim].into_iter().chain(suffixes.iter().filter(|it| it.0).map(|it| it.1)).collect()
    }
}
