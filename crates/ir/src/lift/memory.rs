//! Variables, pointers, loads, stores, atomics and barriers.

use std::ops::BitOr;

use spirkit_spirv::limits::MAX_TYPE_DEPTH;
use spirkit_spirv::{self as spirv, Decoration, Id, Inst, MemorySemantics, StorageClass};

use super::body::{Body, Values};
use super::constants::is_constant;
use super::scopes::is_recomputed;
use super::{Lifter, other_decorations};
use crate::error::{Result, malformed, unsupported};
use crate::{
    AtomicOp, Decorations, LayoutId, LayoutShape, Local, MemoryAccess, MemoryOrder, Op, Pure, Scalar, Scope, Space,
    Type, Value, ValueDef,
};

/// The decorations met on a pointer's or an image's way that change how it is accessed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Qualifiers {
    volatile: bool,
    coherent: bool,
}

impl Qualifiers {
    pub fn of(decorations: &Decorations) -> Self {
        Self { volatile: decorations.has(Decoration::Volatile), coherent: decorations.has(Decoration::Coherent) }
    }

    pub fn apply(self, access: MemoryAccess) -> MemoryAccess {
        let is_shared = self.volatile || self.coherent;
        MemoryAccess {
            volatile: access.volatile || self.volatile,
            non_private: access.non_private || is_shared,
            coherent: access.coherent.or(is_shared.then_some(Scope::QueueFamily)),
            ..access
        }
    }
}

impl BitOr for Qualifiers {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { volatile: self.volatile || other.volatile, coherent: self.coherent || other.coherent }
    }
}

impl<'m> Lifter<'m> {
    pub(super) fn declared_qualifiers(&self, declaration: Inst<'m>) -> Qualifiers {
        Qualifiers::of(&other_decorations(self.module.decorations(declaration.result().unwrap_or_default())))
    }
}

impl<'m> Body<'_, 'm> {
    pub fn qualifiers_of(&self, value: Value) -> Qualifiers {
        self.qualifiers.get(&value).copied().unwrap_or_default()
    }

    pub fn qualify(&mut self, value: Value, qualifiers: Qualifiers) {
        if qualifiers != Qualifiers::default() {
            self.qualifiers.insert(value, self.qualifiers_of(value) | qualifiers);
        }
    }

    pub fn inherit_qualifiers(&mut self, heir: Value, from: Value) {
        self.qualify(heir, self.qualifiers_of(from));
    }

    pub fn pointee(&self, pointer: Value) -> Result<(Space, LayoutId)> {
        self.lifter.shader.pointee(self.type_id(pointer)).ok_or_else(|| malformed("the operand is not a pointer"))
    }

    pub fn lift_variable(&mut self, inst: Inst<'m>) -> Result<Value> {
        if inst.value::<StorageClass>(0) != StorageClass::Function {
            return Err(malformed("a variable inside a function must be in the Function storage class"));
        }
        let (id, ty) = (inst.result().unwrap_or_default(), self.lifter.variable_type(inst)?);
        let (mut initializer, mut stored) = (None, None);
        match inst.ids_from(1).next() {
            Some(first) if is_constant(self.lifter.def(first)?.op()) => {
                initializer = Some(self.lifter.constant(first)?)
            }
            Some(first) => stored = Some(self.value(first)?),
            None => {}
        }
        let decorations = other_decorations(self.lifter.module.decorations(id));
        let local = Local { name: self.lifter.name(id), ty, initializer, decorations, origin: self.origin };
        let local = self.function.locals.push(local);
        let variable = self.function.add_value(ty, ValueDef::Local(local));
        if let Some(value) = stored {
            self.store(variable, value, MemoryAccess::default())?;
        }
        Ok(variable)
    }

    /// Reads the memory operands that start at `first`, and returns where they end.
    pub fn memory_operands(&mut self, inst: Inst<'m>, first: usize) -> Result<(MemoryAccess, usize)> {
        let (mut access, mut next) = (MemoryAccess::default(), first + 1);
        for bit in inst.value::<spirv::MemoryAccess>(first).bits() {
            match bit {
                spirv::MemoryAccess::Volatile => access.volatile = true,
                spirv::MemoryAccess::NonPrivatePointer => access.non_private = true,
                spirv::MemoryAccess::Aligned => {
                    access.alignment = Some(inst.literal(next)).filter(|it| it.is_power_of_two())
                }
                spirv::MemoryAccess::MakePointerAvailable | spirv::MemoryAccess::MakePointerVisible => {
                    access.coherent = Some(self.lifter.scope(inst.id(next))?);
                }
                _ => {}
            }
            next += bit.info().map_or(0, |info| info.parameters().len());
        }
        Ok((access, next))
    }

    pub fn qualified(&self, pointer: Value, access: MemoryAccess) -> Result<MemoryAccess> {
        let (space, layout) = self.pointee(pointer)?;
        let qualifiers = self.qualifiers_of(pointer) | self.lifter.types.qualifiers_within(layout);
        Ok(if space.is_per_invocation() { access } else { qualifiers.apply(access) })
    }

    pub fn load(&mut self, pointer: Value, access: MemoryAccess) -> Result<Value> {
        let ty = self.lifter.shader.layouts[self.pointee(pointer)?.1].ty;
        Ok(self.emit(Op::Load(self.qualified(pointer, access)?), &[pointer], ty))
    }

    pub fn store(&mut self, pointer: Value, value: Value, access: MemoryAccess) -> Result {
        let ty = self.lifter.shader.layouts[self.pointee(pointer)?.1].ty;
        let value = self.coerce(value, ty);
        self.effect(Op::Store(self.qualified(pointer, access)?), &[pointer, value]);
        Ok(())
    }

    pub fn lift_load(&mut self, inst: Inst<'m>) -> Result<Value> {
        let pointer = self.operand(inst, 0)?;
        let (access, _) = self.memory_operands(inst, 1)?;
        let value = self.read(pointer, access)?;
        if matches!(self.type_of(value), Type::Scalar(_) | Type::Vector { .. }) {
            let ty = self.lifter.value_type(inst)?;
            return Ok(self.coerce(value, ty));
        }
        Ok(value)
    }

    /// What one of SPIR-V's pointers points to.
    fn read(&mut self, pointer: Value, access: MemoryAccess) -> Result<Value> {
        match *self.type_of(pointer) {
            ref handle if handle.is_handle() => Ok(pointer),
            Type::Descriptors { element, count: Some(length), .. } if self.lifter.shader.types[element].is_handle() => {
                let array = self.intern(Type::Array { element, length, symbolic: None });
                let mut handles = Vec::new();
                for index in 0..self.lifter.replica_count(array)? {
                    let index = self.scalar(Scalar::U32, index as u64);
                    handles.push(self.emit(Op::Descriptor { non_uniform: false }, &[pointer, index], element));
                }
                Ok(self.emit(Op::Construct, &handles, array))
            }
            Type::Descriptors { .. } => Err(unsupported("a load of a whole array of descriptors")),
            _ => self.load(pointer, access),
        }
    }

    pub fn lift_store(&mut self, inst: Inst<'m>) -> Result {
        let (pointer, value) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
        let (access, _) = self.memory_operands(inst, 2)?;
        self.store(pointer, value, access)
    }

    pub fn lift_copy(&mut self, inst: Inst<'m>) -> Result {
        let (target, source) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
        let (writing, second) = self.memory_operands(inst, 2)?;
        let reading = if second < inst.operand_count() { self.memory_operands(inst, second)?.0 } else { writing };
        let value = self.read(source, reading)?;
        self.store(target, value, writing)
    }

    pub fn lift_access_chain(&mut self, inst: Inst<'m>) -> Result<Value> {
        let mut pointer = self.operand(inst, 0)?;
        let mut first = 1;
        if matches!(inst.op(), spirv::Op::PtrAccessChain | spirv::Op::InBoundsPtrAccessChain) {
            pointer = self.offset(pointer, inst)?;
            first += 1;
        }
        if let Type::Descriptors { element, .. } = *self.type_of(pointer)
            && first < inst.operand_count()
        {
            let non_uniform = self.lifter.is_decorated(inst.id(first), Decoration::NonUniform);
            let (array, index) = (pointer, self.operand(inst, first)?);
            pointer = self.emit(Op::Descriptor { non_uniform }, &[array, index], element);
            self.inherit_qualifiers(pointer, array);
            first += 1;
        }
        let indices = self.operands(inst, first)?;
        if indices.is_empty() { Ok(pointer) } else { self.access(pointer, &indices) }
    }

    /// Marks the descriptors from which a pointer or a handle is made. Producers differ in which step they decorate.
    pub fn mark_non_uniform(&mut self, value: Value) {
        let mut pending = vec![value];
        // Real chains are a few steps long, and the bound keeps a long one from being followed at each of its steps.
        for _ in 0..MAX_TYPE_DEPTH {
            let Some(value) = pending.pop() else { return };
            let Some(inst) = self.function.producer(value) else { continue };
            let inst = &mut self.function.insts[inst];
            match &mut inst.op {
                Op::Descriptor { non_uniform } => *non_uniform = true,
                Op::CombineSampler => pending.extend(&inst.args),
                op if is_recomputed(op) => pending.extend(inst.args.first()),
                _ => {}
            }
        }
    }

    fn access(&mut self, base: Value, indices: &[Value]) -> Result<Value> {
        let (space, mut layout) = self.pointee(base)?;
        let mut qualifiers = self.qualifiers_of(base);
        for &index in indices {
            (layout, qualifiers) = self.step(layout, qualifiers, index)?;
        }
        let ty = self.intern(Type::Pointer { space, layout });
        let args: Values = [base].iter().chain(indices).copied().collect();
        let pointer = self.emit(Op::Access, &args, ty);
        self.qualify(pointer, qualifiers);
        Ok(pointer)
    }

    /// The part of a layout that an index leads to, with the qualifiers met on the way.
    pub fn step(&self, layout: LayoutId, qualifiers: Qualifiers, index: Value) -> Result<(LayoutId, Qualifiers)> {
        let shader = &self.lifter.shader;
        let ty = shader.layouts[layout].ty;
        match &shader.layouts[layout].shape {
            LayoutShape::Leaf if matches!(shader.types[ty], Type::Opaque { .. }) => {
                Err(unsupported(format_args!("an index into {}", shader.type_name(ty))))
            }
            LayoutShape::Leaf => Err(malformed("the access chain has too many indices")),
            &LayoutShape::Repeated { element, .. } => Ok((element, qualifiers)),
            LayoutShape::Struct { members, .. } => {
                let member = self.constant_bits(index).and_then(|index| members.get(usize::try_from(index).ok()?));
                let member = member.ok_or_else(|| malformed("an index does not name a member of its structure"))?;
                Ok((member.layout, qualifiers | Qualifiers::of(&member.decorations)))
            }
        }
    }

    /// The first step of `OpPtrAccessChain`.
    fn offset(&mut self, base: Value, inst: Inst<'m>) -> Result<Value> {
        let element = self.operand(inst, 1)?;
        let plain = self.function.as_constant(element).filter(|&it| self.lifter.shader.constants[it].symbol.is_none());
        if plain.is_some() && self.constant_bits(element) == Some(0) {
            return Ok(base);
        }
        let stride = self.pointer_stride(base, inst.id(0))?;
        let pointer = self.emit(Op::Offset { stride }, &[base, element], self.type_id(base));
        self.inherit_qualifiers(pointer, base);
        Ok(pointer)
    }

    /// The distance between the elements of the array that `pointer`, the value of `id`, points into.
    fn pointer_stride(&self, pointer: Value, id: Id) -> Result<u32> {
        let (space, layout) = self.pointee(pointer)?;
        let (module, layout) = (self.lifter.module, &self.lifter.shader.layouts[layout]);
        let declared = module.type_of(id).and_then(|ty| spirv::layout::array_stride(module, ty));
        let is_block =
            matches!(&layout.shape, LayoutShape::Struct { decorations, .. } if decorations.has(Decoration::Block));
        match declared {
            _ if is_block && matches!(space, Space::Uniform | Space::Storage) => {
                Err(unsupported("pointer arithmetic across an array of descriptors"))
            }
            Some(stride) if self.lifter.types.follows_decorations(space) => Ok(stride),
            _ => Ok(layout.packed_stride()),
        }
    }

    pub fn lift_array_length(&mut self, inst: Inst<'m>) -> Result<Value> {
        let (block, word) = (self.operand(inst, 0)?, self.intern(Type::Scalar(Scalar::U32)));
        let length = self.emit(Op::ArrayLength, &[block], word);
        self.resize_to_result(length, inst, Pure::UConvert)
    }

    fn resize_to_result(&mut self, value: Value, inst: Inst<'m>, op: Pure) -> Result<Value> {
        let ty = self.lifter.value_type(inst)?;
        match self.lifter.shader.types[ty] {
            Type::Scalar(scalar) if scalar.is_integer() => Ok(self.resize(value, scalar, op)),
            _ => Err(malformed(format_args!("{} must give an integer", inst.op()))),
        }
    }

    fn address(&mut self, pointer: Value) -> Value {
        let ty = self.intern(Type::Scalar(Scalar::U64));
        self.emit(Op::PointerToInt, &[pointer], ty)
    }

    pub fn lift_pointer_comparison(&mut self, inst: Inst<'m>) -> Result<Value> {
        let pointers = [self.operand(inst, 0)?, self.operand(inst, 1)?];
        let addresses = pointers.map(|pointer| self.address(pointer));
        match inst.op() {
            spirv::Op::PtrEqual => self.emit_for(inst, Op::Pure(Pure::IEqual), &addresses),
            spirv::Op::PtrNotEqual => self.emit_for(inst, Op::Pure(Pure::INotEqual), &addresses),
            _ => {
                let stride = self.pointer_stride(pointers[0], inst.id(0))?;
                let stride = self.scalar(Scalar::U64, stride.into());
                let bytes = self.build().apply(Pure::ISub, &addresses);
                let elements = self.build().apply(Pure::SDiv, &[bytes, stride]);
                self.resize_to_result(elements, inst, Pure::SConvert)
            }
        }
    }

    /// `OpBitcast` and the conversions between pointers and integers.
    pub fn lift_cast(&mut self, inst: Inst<'m>) -> Result<Value> {
        let (mut value, ty) = (self.operand(inst, 0)?, self.lifter.value_type(inst)?);
        let spaces = [self.type_id(value), ty].map(|ty| self.lifter.shader.pointee(ty).map(|(space, _)| space));
        match spaces {
            [None, None] if inst.op() == spirv::Op::Bitcast => {
                return Ok(self.emit(Op::Pure(Pure::Bitcast), &[value], ty));
            }
            _ if self.type_id(value) == ty => return Ok(value),
            [Some(Space::Physical), Some(Space::Physical) | None] => value = self.address(value),
            [None, Some(Space::Physical)] => {}
            _ => return Err(unsupported(format_args!("{} of a logical pointer", inst.op()))),
        }
        let bits = if spaces[1].is_some() { self.intern(Type::Scalar(Scalar::U64)) } else { ty };
        value = match inst.op() {
            spirv::Op::ConvertUToPtr => self.resize(value, Scalar::U64, Pure::UConvert),
            spirv::Op::ConvertPtrToU => self.resize_to_result(value, inst, Pure::UConvert)?,
            _ if self.type_id(value) == bits => value,
            _ => self.emit(Op::Pure(Pure::Bitcast), &[value], bits),
        };
        Ok(if spaces[1].is_some() { self.emit(Op::IntToPointer, &[value], ty) } else { value })
    }

    fn memory_order(&mut self, inst: Inst<'m>, first: usize) -> Result<MemoryOrder> {
        let scope = self.lifter.scope(inst.id(first))?;
        Ok(MemoryOrder { scope, semantics: MemorySemantics(self.lifter.word(inst.id(first + 1))?) })
    }

    pub fn lift_atomic(&mut self, inst: Inst<'m>, op: AtomicOp) -> Result<Option<Value>> {
        let (pointer, order) = (self.operand(inst, 0)?, self.memory_order(inst, 1)?);
        let ty = self.lifter.shader.layouts[self.pointee(pointer)?.1].ty;
        let (mut unequal, mut first) = (MemorySemantics::None, 3);
        if op == AtomicOp::CompareExchange {
            unequal = MemorySemantics(self.lifter.word(inst.id(first))?);
            first += 1;
        }
        let mut args = self.operands(inst, first)?;
        if let (spirv::Op::AtomicIIncrement | spirv::Op::AtomicIDecrement, &Type::Scalar(scalar)) =
            (inst.op(), &self.lifter.shader.types[ty])
        {
            args.push(self.scalar(scalar, 1));
        }
        if matches!(self.lifter.shader.types[ty], Type::Vector { .. }) {
            return Err(unsupported(format_args!("{} on a vector", inst.op())));
        }
        args.iter_mut().for_each(|arg| *arg = self.coerce(*arg, ty));
        args.insert(0, pointer);
        let atomic = self.effect(Op::Atomic { op, order, unequal }, &args);
        let Some(declared) = self.lifter.result_type(inst)? else { return Ok(None) };
        let old = self.function.add_result(atomic, ty);
        Ok(Some(self.coerce(old, declared)))
    }

    pub fn lift_barrier(&mut self, inst: Inst<'m>) -> Result {
        let waits = inst.op() == spirv::Op::ControlBarrier;
        let execution = waits.then(|| self.lifter.scope(inst.id(0))).transpose()?;
        let order = self.memory_order(inst, waits.into())?;
        self.effect(Op::Barrier { execution, order }, &[]);
        Ok(())
    }
}
