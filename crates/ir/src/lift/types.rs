//! Types, and the layouts behind pointers.

use rustc_hash::FxHashMap;
use spirkit_spirv::layout::{self, MatrixLayout};
use spirkit_spirv::limits::{MAX_TYPE_DEPTH, MAX_VECTOR_COMPONENTS};
use spirkit_spirv::{CooperativeMatrixUse, Decoration, Dim, Id, IdMap, Inst, Module, NumberType, Op, StorageClass};

use super::interface::number_scalar;
use super::memory::Qualifiers;
use super::{Lifter, other_decorations, too_deep};
use crate::error::{Locate, Result, malformed, unsupported};
use crate::{ImageType, Layout, LayoutId, LayoutShape, Member, Scalar, ScalarKind, Scope, Space, Type, TypeId};

/// Whether a type's `Offset` and stride decorations count.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Placement {
    Packed,
    Decorated(MatrixLayout),
}

impl Placement {
    const DECORATED: Self = Self::Decorated(MatrixLayout { stride: None, row_major: false });
}

pub(super) struct Tables {
    /// Each with the depth to which it nests.
    types: IdMap<(TypeId, usize)>,
    layouts: FxHashMap<(Id, Placement), LayoutId>,
    /// Structs behind physical pointers, which may hold such pointers and so are laid out later.
    reserved: FxHashMap<Id, LayoutId>,
    pending: Vec<Id>,
    /// What the members anywhere inside a layout are decorated with.
    qualifiers: FxHashMap<LayoutId, Qualifiers>,
    /// Without workgroup blocks, strides on workgroup types are a producer's slip and mean nothing.
    has_workgroup_blocks: bool,
    pub has_long_vectors: bool,
}

impl Tables {
    pub fn new(module: &Module) -> Self {
        let is_workgroup_block = |inst: Inst<'_>| {
            inst.op() == Op::TypePointer
                && inst.value::<StorageClass>(0) == StorageClass::Workgroup
                && module.decoration(inst.id(1), Decoration::Block).is_some()
        };
        Self {
            types: module.id_map(),
            layouts: FxHashMap::default(),
            reserved: FxHashMap::default(),
            pending: Vec::new(),
            qualifiers: FxHashMap::default(),
            has_workgroup_blocks: module.globals().any(is_workgroup_block),
            has_long_vectors: false,
        }
    }

    pub fn qualifiers_within(&self, layout: LayoutId) -> Qualifiers {
        self.qualifiers.get(&layout).copied().unwrap_or_default()
    }

    pub fn follows_decorations(&self, space: Space) -> bool {
        match space {
            Space::Uniform | Space::Storage | Space::PushConstant | Space::Physical => true,
            Space::Workgroup => self.has_workgroup_blocks,
            Space::Function | Space::Private | Space::Input | Space::Output | Space::Image => false,
            Space::Other(class) => class == StorageClass::ShaderRecordBufferKHR,
        }
    }
}

impl<'m> Lifter<'m> {
    pub(super) fn ty(&mut self, id: Id) -> Result<TypeId> {
        if let Some(&(ty, _)) = self.types.types.get(id) {
            return Ok(ty);
        }
        let inst = self.def(id)?;
        if !inst.op().is_type() {
            return Err(malformed(format_args!("{id} is not a type")));
        }
        let ty = self.descend(inst, |this| {
            if this.whole.is_some() { this.distinct_type(inst, id) } else { this.new_type(inst, id) }
        })?;
        let inner = inst.ids_from(0).filter_map(|part| self.types.types.get(part)).map(|&(_, depth)| depth).max();
        let depth = inner.unwrap_or(0) + 1;
        if depth > MAX_TYPE_DEPTH {
            return Err(too_deep()).at(inst);
        }
        self.types.types.insert(id, (ty, depth));
        while self.type_depth == 0
            && let Some(pointee) = self.types.pending.pop()
        {
            self.layout(pointee, Placement::DECORATED)?;
        }
        Ok(ty)
    }

    /// `None` for `void`.
    pub(super) fn result_type(&mut self, inst: Inst<'m>) -> Result<Option<TypeId>> {
        match inst.result_type() {
            Some(id) if self.def(id)?.op() != Op::TypeVoid => self.ty(id).map(Some),
            _ => Ok(None),
        }
    }

    pub(super) fn value_type(&mut self, inst: Inst<'m>) -> Result<TypeId> {
        self.ty(inst.result_type().unwrap_or_default())
    }

    fn new_type(&mut self, inst: Inst<'m>, id: Id) -> Result<TypeId> {
        let ty = match inst.op() {
            Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct => self.aggregate(inst, id)?,
            Op::TypePointer => return self.pointer(inst.value(0), inst.id(1)),
            op => match self.simple_type(inst) {
                Err(error) if self.carries(&error) => Type::Opaque { op, id },
                outcome => outcome?,
            },
        };
        Ok(self.shader.types.intern(ty))
    }

    pub(super) fn simple_type(&mut self, inst: Inst<'m>) -> Result<Type> {
        Ok(match inst.op() {
            Op::TypeBool => Type::Scalar(Scalar::BOOL),
            Op::TypeInt | Op::TypeFloat => Type::Scalar(scalar(inst.number_type())?),
            Op::TypeVector | Op::TypeVectorIdEXT => self.vector(inst)?,
            Op::TypeMatrix => match (self.type_behind(inst.id(0))?, inst.literal(1)) {
                (&Type::Vector { scalar, size }, columns @ 2..=4) if scalar.kind == ScalarKind::Float => {
                    Type::Matrix { scalar, columns: columns as u8, rows: size }
                }
                (Type::Opaque { .. }, _) => return Err(unsupported("a matrix of this type")),
                _ => return Err(malformed("a matrix must have two to four columns, each of two to four floats")),
            },
            Op::TypeImage => Type::Image(self.image_type(inst)?),
            Op::TypeSampler => Type::Sampler,
            Op::TypeSampledImage => match self.type_behind(inst.id(0))? {
                &Type::Image(image) => Type::SampledImage(image),
                _ => return Err(malformed("a sampled image must be of an image type")),
            },
            Op::TypeCooperativeMatrixKHR => self.cooperative_matrix(inst)?,
            op @ (Op::TypeVoid | Op::TypeFunction) => return Err(malformed(format_args!("no value has {op}"))),
            op => return Err(unsupported(op)),
        })
    }

    fn type_behind(&mut self, id: Id) -> Result<&Type> {
        let ty = self.ty(id)?;
        Ok(&self.shader.types[ty])
    }

    fn scalar_type(&mut self, id: Id) -> Result<Scalar> {
        match self.type_behind(id)? {
            &Type::Scalar(scalar) => Ok(scalar),
            Type::Opaque { .. } => Err(unsupported("a composite of this type")),
            _ => Err(malformed(format_args!("{id} is not a scalar type"))),
        }
    }

    fn vector(&mut self, inst: Inst<'m>) -> Result<Type> {
        let scalar = self.scalar_type(inst.id(0))?;
        match if inst.op() == Op::TypeVector { (inst.literal(1), None) } else { self.extent(inst, 1)? } {
            (_, Some(_)) => Err(unsupported("a vector whose size is a specialisation constant")),
            (size @ 2..=4, _) => Ok(Type::Vector { scalar, size: size as u8 }),
            (length @ 1..=MAX_VECTOR_COMPONENTS, _) => {
                self.types.has_long_vectors = true;
                Ok(Type::Array { element: self.ty(inst.id(0))?, length, symbolic: None })
            }
            (size, _) => Err(unsupported(format_args!("a vector of {size} components"))),
        }
    }

    pub(super) fn aggregate(&mut self, inst: Inst<'m>, id: Id) -> Result<Type> {
        if inst.op() == Op::TypeStruct {
            let mut members = Vec::new();
            for (member, index) in inst.ids_from(0).zip(0..) {
                let name = self.module.member_name(id, index).filter(|name| !name.is_empty());
                members.push(Member { name, ty: self.ty(member)? });
            }
            return Ok(Type::Struct { name: self.name(id), members });
        }
        let element = self.ty(inst.id(0))?;
        if inst.op() == Op::TypeRuntimeArray {
            return Ok(Type::RuntimeArray { element });
        }
        let (length, symbolic) = self.extent(inst, 1)?;
        Ok(Type::Array { element, length, symbolic })
    }

    fn image_type(&mut self, inst: Inst<'m>) -> Result<ImageType> {
        let (scalar, dim) = (self.scalar_type(inst.id(0))?, inst.value(1));
        if dim == Dim::TileImageDataEXT || scalar.kind == ScalarKind::Bool {
            return Err(unsupported(format_args!("a {dim} image of {scalar}")));
        }
        let [depth, arrayed, multisampled, sampled] = [2, 3, 4, 5].map(|operand| inst.literal(operand) == 1);
        Ok(ImageType { scalar, dim, arrayed, multisampled, depth, storage: !sampled, format: inst.value(6) })
    }

    fn cooperative_matrix(&mut self, inst: Inst<'m>) -> Result<Type> {
        let scalar = self.scalar_type(inst.id(0))?;
        if self.scope(inst.id(1))? != Scope::Subgroup {
            return Err(unsupported("a cooperative matrix that spans a workgroup (VK_NV_cooperative_matrix2)"));
        }
        let (rows, columns) = (self.extent(inst, 2)?.0, self.extent(inst, 3)?.0);
        Ok(Type::CooperativeMatrix { scalar, rows, columns, role: CooperativeMatrixUse(self.word(inst.id(4))?) })
    }

    fn pointer(&mut self, class: StorageClass, pointee: Id) -> Result<TypeId> {
        let target = self.def(pointee)?;
        let is_array = matches!(target.op(), Op::TypeArray | Op::TypeRuntimeArray);
        let space = match class {
            StorageClass::UniformConstant if is_array => return self.descriptors(class, target),
            StorageClass::UniformConstant => return self.handle(pointee),
            StorageClass::Uniform if self.is_decorated(pointee, Decoration::BufferBlock) => Space::Storage,
            StorageClass::Uniform => Space::Uniform,
            StorageClass::StorageBuffer => Space::Storage,
            StorageClass::Function => Space::Function,
            StorageClass::Private => Space::Private,
            StorageClass::Input => Space::Input,
            StorageClass::Output => Space::Output,
            StorageClass::Workgroup => Space::Workgroup,
            StorageClass::PushConstant => Space::PushConstant,
            StorageClass::PhysicalStorageBuffer => Space::Physical,
            StorageClass::Image => Space::Image,
            _ if self.carry_unknown => Space::Other(class),
            _ => return Err(unsupported(format_args!("the storage class {class}"))),
        };
        if matches!(space, Space::Uniform | Space::Storage) && self.is_array_of_blocks(target) {
            return self.descriptors(class, target);
        }
        let layout = if space == Space::Physical && target.op() == Op::TypeStruct {
            self.reserve_layout(pointee)
        } else if self.types.follows_decorations(space) {
            self.layout(pointee, Placement::DECORATED)?
        } else {
            self.packed_layout_of(pointee)?
        };
        Ok(self.shader.types.intern(Type::Pointer { space, layout }))
    }

    fn is_array_of_blocks(&self, ty: Inst<'m>) -> bool {
        let is_array = |ty: Inst<'_>| matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray);
        let is_block = |id| self.is_decorated(id, Decoration::Block) || self.is_decorated(id, Decoration::BufferBlock);
        let is_nested = |inner: Inst<'_>| is_array(inner) && is_block(inner.id(0));
        is_array(ty) && (is_block(ty.id(0)) || self.module.def(ty.id(0)).is_some_and(is_nested))
    }

    fn handle(&mut self, id: Id) -> Result<TypeId> {
        let ty = self.ty(id)?;
        if self.shader.types[ty].is_handle() { Ok(ty) } else { Err(unsupported("a uniform outside a block")) }
    }

    fn descriptors(&mut self, class: StorageClass, array: Inst<'m>) -> Result<TypeId> {
        let element = self.descend(array, |this| this.pointer(class, array.id(0)))?;
        if matches!(self.shader.types[element], Type::Descriptors { .. }) {
            return Err(unsupported("an array of arrays of descriptors"));
        }
        let (mut count, mut symbolic) = (None, None);
        if array.op() == Op::TypeArray {
            let extent = self.extent(array, 1)?;
            (count, symbolic) = (Some(extent.0), extent.1);
        }
        Ok(self.shader.types.intern(Type::Descriptors { element, count, symbolic }))
    }

    fn reserve_layout(&mut self, pointee: Id) -> LayoutId {
        if let Some(&layout) = self.types.layouts.get(&(pointee, Placement::DECORATED)) {
            return layout;
        }
        *self.types.reserved.entry(pointee).or_insert_with(|| {
            self.types.pending.push(pointee);
            let word = self.shader.types.intern(Type::Scalar(Scalar::U32));
            self.shader.layouts.reserve(Layout::leaf(&self.shader.types, word))
        })
    }

    pub(super) fn packed_layout_of(&mut self, id: Id) -> Result<LayoutId> {
        self.layout(id, Placement::Packed)
    }

    fn layout(&mut self, id: Id, placement: Placement) -> Result<LayoutId> {
        let inst = self.def(id)?;
        let placement = match (inst.op(), placement) {
            (Op::TypeStruct, Placement::Decorated(_)) => Placement::DECORATED,
            _ => placement,
        };
        if let Some(&layout) = self.types.layouts.get(&(id, placement)) {
            return Ok(layout);
        }
        let layout = self.descend(inst, |this| {
            let layout = this.new_layout(inst, id, placement)?;
            layout.ok_or_else(|| unsupported("a type of 4 GiB or more"))
        })?;
        let qualifiers = match &layout.shape {
            LayoutShape::Leaf => Qualifiers::default(),
            &LayoutShape::Repeated { element, .. } => self.types.qualifiers_within(element),
            LayoutShape::Struct { members, .. } => members.iter().fold(Qualifiers::default(), |all, member| {
                all | Qualifiers::of(&member.decorations) | self.types.qualifiers_within(member.layout)
            }),
        };
        let handle = match self.types.reserved.get(&id) {
            Some(&reserved) if placement != Placement::Packed => {
                self.shader.layouts.define(reserved, layout);
                reserved
            }
            _ => self.shader.layouts.intern(layout),
        };
        self.types.qualifiers.insert(handle, qualifiers);
        self.types.layouts.insert((id, placement), handle);
        Ok(handle)
    }

    fn new_layout(&mut self, inst: Inst<'m>, id: Id, placement: Placement) -> Result<Option<Layout>> {
        self.spend(inst.operand_count())?;
        let ty = self.ty(id)?;
        match inst.op() {
            Op::TypeStruct => self.struct_layout(id, ty, placement != Placement::Packed),
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.layout(inst.id(0), placement)?;
                let stride = if placement == Placement::Packed { None } else { layout::array_stride(self.module, id) };
                Ok(self.shader.layouts.repeated(ty, element, stride, self.shader.types[ty].part_count()))
            }
            _ => Ok(match placement {
                Placement::Decorated(matrix) if inst.op() == Op::TypeMatrix => self.matrix_layout(ty, matrix),
                _ => self.packed(ty),
            }),
        }
    }

    fn packed(&mut self, ty: TypeId) -> Option<Layout> {
        let layout = self.shader.packed_layout(ty, &mut FxHashMap::default())?;
        Some(self.shader.layouts[layout].clone())
    }

    fn struct_layout(&mut self, id: Id, ty: TypeId, decorated: bool) -> Result<Option<Layout>> {
        let (module, mut specs) = (self.module, Vec::new());
        for member in layout::members(module, id) {
            let placement = if decorated { Placement::Decorated(member.matrix) } else { Placement::Packed };
            let mut decorations = other_decorations(module.member_decorations(id, member.index));
            let offset = if decorated { member.offset } else { None };
            if let Some(feedback) = member.offset
                && self.has_feedback
                && !decorated
            {
                decorations.push(Decoration::Offset, &[feedback]);
            }
            specs.push((offset, self.layout(member.ty, placement)?, decorations));
        }
        Ok(self.shader.layouts.structure(ty, specs, other_decorations(module.decorations(id))))
    }

    fn matrix_layout(&mut self, ty: TypeId, matrix: MatrixLayout) -> Option<Layout> {
        let (Some(stride), &Type::Matrix { columns, rows, .. }) = (matrix.stride, &self.shader.types[ty]) else {
            return self.packed(ty);
        };
        let column = self.shader.types.intern_part(ty, 0)?;
        let scalar = self.shader.types.intern_part(column, 0)?;
        let layouts = &mut self.shader.layouts;
        let scalar = layouts.intern(Layout::leaf(&self.shader.types, scalar));
        let (across, down) = if matrix.row_major { (layouts[scalar].size, Some(stride)) } else { (stride, None) };
        let column = layouts.repeated(column, scalar, down, Some(rows.into()))?;
        let column = layouts.intern(column);
        layouts.repeated(ty, column, Some(across), Some(columns.into()))
    }
}

fn scalar(number: Option<NumberType>) -> Result<Scalar> {
    number.and_then(number_scalar).ok_or_else(|| match number {
        Some(NumberType::Float { encoding: Some(encoding), .. }) => {
            unsupported(format_args!("the float type {encoding}"))
        }
        Some(NumberType::Float { width, .. }) => unsupported(format_args!("a {width}-bit float")),
        _ => unsupported(format_args!("a {}-bit integer", number.map_or(0, NumberType::width))),
    })
}
