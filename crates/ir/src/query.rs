//! Questions about a shader's types, constants and globals.

use crate::{
    Constant, ConstantId, ConstantValue, Function, FunctionId, GlobalId, Inst, LayoutId, LayoutShape, Op, Scalar,
    Shader, Space, Type, TypeId, Value,
};

impl Shader {
    /// The instructions of every function.
    pub fn insts(&self) -> impl Iterator<Item = (&Function, &Inst)> {
        self.insts_where(|_| true)
    }

    /// Those with an operation that is `wanted`. A function that has none is not walked.
    pub fn insts_where(&self, wanted: impl Fn(&Op) -> bool + Copy) -> impl Iterator<Item = (&Function, &Inst)> {
        let functions = self.functions.values().filter(move |function| function.may_have(|inst| wanted(&inst.op)));
        let all = functions.flat_map(|function| function.live_insts().map(move |id| (function, &function.insts[id])));
        all.filter(move |(_, inst)| wanted(&inst.op))
    }

    /// A scalar or a vector.
    pub fn numeric(&mut self, scalar: Scalar, lanes: u32) -> TypeId {
        self.types.intern(Type::vector(scalar, lanes as u8))
    }

    pub fn array(&mut self, element: TypeId, length: u32) -> TypeId {
        self.types.intern(Type::Array { element, length, symbolic: None })
    }

    /// [`pointer_to_packed`](Self::pointer_to_packed), for the type of a value or a variable.
    pub fn pointer(&mut self, space: Space, ty: TypeId) -> TypeId {
        self.pointer_to_packed(space, ty).expect("the verifier bounds the size of values and variables")
    }

    pub fn zero(&mut self, ty: TypeId) -> ConstantId {
        self.plain_constant(ty, ConstantValue::Zero)
    }

    /// A vector's size, or else 1.
    #[inline]
    pub fn lanes(&self, ty: TypeId) -> u32 {
        self.types[ty].components().map_or(1, |(_, lanes)| lanes.into())
    }

    /// How many parts a composite has; 0 where that is not known.
    pub fn part_count(&self, ty: TypeId) -> u32 {
        match &self.types[ty] {
            Type::CooperativeMatrix { .. } => 0,
            ty => ty.part_count().unwrap_or(0),
        }
    }

    /// The type of a composite's part. Only a struct heeds the index.
    pub fn part(&mut self, ty: TypeId, index: u32) -> TypeId {
        self.types.intern_part(ty, if self.is_struct(ty) { index } else { 0 }).unwrap_or(ty)
    }

    /// The type of a struct's member or an array's element.
    pub fn aggregate_part(&self, ty: TypeId, index: u32) -> Option<TypeId> {
        match &self.types[ty] {
            Type::Array { element, .. } | Type::RuntimeArray { element } => Some(*element),
            Type::Struct { members, .. } => Some(members.get(index as usize)?.ty),
            _ => None,
        }
    }

    /// The layout of a part, and its offset or its stride. Only a struct heeds the index.
    pub fn part_layout(&self, layout: LayoutId, index: Option<u64>) -> (LayoutId, u32) {
        match &self.layouts[layout].shape {
            LayoutShape::Leaf => (layout, 0),
            LayoutShape::Repeated { element, stride, .. } => (*element, *stride),
            LayoutShape::Struct { members, .. } => {
                let member = &members[index.unwrap_or(0) as usize];
                (member.layout, member.offset)
            }
        }
    }

    pub fn is_struct(&self, ty: TypeId) -> bool {
        matches!(self.types[ty], Type::Struct { .. })
    }

    pub fn struct_name(&self, ty: TypeId) -> Option<&str> {
        match &self.types[ty] {
            Type::Struct { name, .. } => name.as_deref(),
            _ => None,
        }
    }

    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self.types[ty], Type::Struct { .. } | Type::Array { .. })
    }

    /// The space of a pointer, and the type that it points to.
    #[inline]
    pub fn pointee_type(&self, ty: TypeId) -> Option<(Space, TypeId)> {
        self.pointee(ty).map(|(space, layout)| (space, self.layouts[layout].ty))
    }

    /// Whether values of the type only name something: handles, and pointers other than device addresses.
    #[inline]
    pub fn is_reference(&self, ty: TypeId) -> bool {
        match &self.types[ty] {
            Type::Pointer { space, .. } => *space != Space::Physical,
            Type::Descriptors { .. } => true,
            ty => ty.is_handle(),
        }
    }

    /// The type of one of a global's descriptors, or else of the global.
    pub fn resource_type(&self, global: GlobalId) -> TypeId {
        let ty = self.globals[global].ty;
        match self.types[ty] {
            Type::Descriptors { element, .. } => element,
            _ => ty,
        }
    }

    /// For an array of descriptors, its length if it has one.
    pub fn descriptor_count(&self, global: GlobalId) -> Option<Option<u32>> {
        match self.types[self.globals[global].ty] {
            Type::Descriptors { count, .. } => Some(count),
            _ => None,
        }
    }

    /// The space of a global that is not a handle.
    pub fn space(&self, global: GlobalId) -> Option<Space> {
        Some(self.pointee(self.resource_type(global))?.0)
    }

    /// The type that each index of an access chain steps into.
    pub fn indexed_types(&self, function: &Function, access: &Inst) -> Vec<TypeId> {
        let Some((_, mut layout)) = self.pointee(function.values[access.args[0]].ty) else { return Vec::new() };
        let mut types = Vec::new();
        for &index in &access.args[1..] {
            types.push(self.layouts[layout].ty);
            let index = function.as_constant(index).and_then(|index| self.constant_bits(index));
            layout = self.part_layout(layout, index).0;
        }
        types
    }

    /// Whether a pointer is to a vector's component.
    pub fn is_component(&self, function: &Function, pointer: Value) -> bool {
        let Some(access @ Inst { op: Op::Access, .. }) = function.source(pointer) else { return false };
        let last = self.indexed_types(function, access).pop();
        last.is_some_and(|ty| matches!(self.types[ty], Type::Vector { .. } | Type::PackedVector { .. }))
    }

    /// The functions that the entry points and exports reach, each after its callees.
    pub(crate) fn reached_functions(&self) -> Vec<FunctionId> {
        let roots: Vec<_> = self.entries().map(|entry| entry.function).chain(self.exports.iter().copied()).collect();
        self.call_order(roots.into_iter())
    }

    /// A part of a constant, if it has one with this index.
    pub(crate) fn constant_part(&mut self, whole: ConstantId, index: u32) -> Option<ConstantId> {
        let Constant { ty, value, .. } = &self.constants[whole];
        match (&self.types[*ty], value) {
            (Type::CooperativeMatrix { .. }, _) => None,
            (_, ConstantValue::Composite(parts)) => parts.get(index as usize).copied(),
            _ => {
                let value = value.clone();
                self.types.intern_part(*ty, index).map(|ty| self.plain_constant(ty, value))
            }
        }
    }

    /// Whether no pipeline can change a constant, nor its parts. Those are not looked into.
    pub fn is_fixed(&self, constant: ConstantId) -> bool {
        let parts =
            if let ConstantValue::Composite(parts) = &self.constants[constant].value { &parts[..] } else { &[] };
        parts.iter().chain([&constant]).all(|&it| self.constants[it].symbol.is_none())
    }

    pub fn is_undefined(&self, constant: ConstantId) -> bool {
        matches!(self.constants[constant], Constant { value: ConstantValue::Undefined, symbol: None, .. })
    }

    /// The bits of a scalar constant that no pipeline can change. Any constant of zeros gives 0.
    #[inline]
    pub fn fixed_bits(&self, constant: ConstantId) -> Option<u64> {
        let constant = &self.constants[constant];
        match constant.value {
            _ if constant.symbol.is_some() => None,
            ConstantValue::Scalar(bits) => Some(bits),
            ConstantValue::Zero | ConstantValue::Undefined => Some(0),
            ConstantValue::Composite(_) => None,
        }
    }
}
