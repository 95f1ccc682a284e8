//! Building single instructions. Those that a constant or an earlier instruction decides are left out.

use super::Editor;
use crate::{
    Constant, ConstantValue, Decorations, Inst, InstId, Local, MemoryAccess, Op, Pure, Scalar, ScalarKind, Space, Type,
    TypeId, Value, ValueDef,
};

impl Editor<'_> {
    /// Adds an instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) -> InstId {
        self.function.append(self.block, op, args, self.origin)
    }

    /// Adds an instruction with one result.
    pub fn emit(&mut self, op: Op, ty: TypeId, args: &[Value]) -> Value {
        let inst = self.effect(op, args);
        self.function.add_result(inst, ty)
    }

    /// Adds an instruction that has a result if it is given a type.
    pub fn perform(&mut self, op: Op, ty: Option<TypeId>, args: &[Value]) -> Option<Value> {
        let inst = self.effect(op, args);
        ty.map(|ty| self.function.add_result(inst, ty))
    }

    /// `inst` again, with other operands and another result type.
    pub fn redo(&mut self, inst: &Inst, ty: TypeId, args: &[Value]) -> Value {
        let new = self.effect(inst.op.clone(), args);
        self.function.insts[new].precise = inst.precise;
        self.function.add_result(new, ty)
    }

    pub fn pure(&mut self, op: Pure, ty: TypeId, args: &[Value]) -> Value {
        self.emit(Op::Pure(op), ty, args)
    }

    /// The same, for a type that may be new.
    pub fn compute(&mut self, op: Pure, ty: Type, args: &[Value]) -> Value {
        let ty = self.shader.types.intern(ty);
        self.pure(op, ty, args)
    }

    /// An operation that gives the type of its first operand.
    pub fn apply(&mut self, op: Pure, args: &[Value]) -> Value {
        self.pure(op, self.ty(args[0]), args)
    }

    /// The same, with a constant second operand.
    pub fn apply_to(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.splat(self.ty(value), bits);
        self.apply(op, &[value, constant])
    }

    /// An operation that gives a bool for each component.
    pub fn test(&mut self, op: Pure, args: &[Value]) -> Value {
        let ty = self.like(args[0], Scalar::BOOL);
        self.pure(op, ty, args)
    }

    /// The same, with a constant second operand.
    pub fn test_against(&mut self, op: Pure, value: Value, bits: u64) -> Value {
        let constant = self.splat(self.ty(value), bits);
        self.test(op, &[value, constant])
    }

    /// One where the condition holds, and zero elsewhere.
    pub fn one_if(&mut self, condition: Value, ty: TypeId) -> Value {
        let (one, zero) = (self.splat(ty, 1), self.splat(ty, 0));
        self.select(condition, one, zero)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.emit(Op::Select, self.ty(then), &[condition, then, otherwise])
    }

    /// The same bits as another type, with no cast of a constant or of a cast.
    pub fn bitcast(&mut self, mut value: Value, ty: TypeId) -> Value {
        let to = self.shader.types[ty].scalar().unwrap_or(Scalar::BOOL);
        if let Some(cast) = self.function.source(value).filter(|inst| inst.op == Op::Pure(Pure::Bitcast))
            && self.function.values[value].name.is_none()
            && self.scalar(cast.args[0]).bits == self.scalar(value).bits
        {
            value = cast.args[0];
        }
        if self.ty(value) == ty {
            return value;
        }
        match self.component_bits(value) {
            Some(bits) if self.scalar(value).bits == to.bits && !self.is_cooperative(value) => {
                self.components(ty, &bits)
            }
            _ => self.pure(Pure::Bitcast, ty, &[value]),
        }
    }

    pub(crate) fn is_cooperative(&self, value: Value) -> bool {
        matches!(self.type_of(value), Type::CooperativeMatrix { .. })
    }

    /// The same bits as numbers of another kind.
    pub fn with_kind(&mut self, value: Value, kind: ScalarKind) -> Value {
        let ty = self.like(value, Scalar { kind, ..self.scalar(value) });
        self.bitcast(value, ty)
    }

    /// An integer as another integer type, extended as `signed` says.
    pub fn resize(&mut self, value: Value, to: Scalar, signed: bool) -> Value {
        let (ty, from) = (self.like(value, to), self.scalar(value).bits);
        if from == to.bits {
            return self.bitcast(value, ty);
        }
        match self.component_bits(value) {
            Some(mut all) => {
                let unused = if signed { 64 - from } else { 0 };
                all.iter_mut().for_each(|bits| *bits = ((*bits << unused) as i64 >> unused) as u64);
                self.components(ty, &all)
            }
            None => self.pure(if signed { Pure::SConvert } else { Pure::UConvert }, ty, &[value]),
        }
    }

    pub fn construct(&mut self, ty: TypeId, parts: &[Value]) -> Value {
        match parts {
            &[only] if self.ty(only) == ty => only,
            _ => self.emit(Op::Construct, ty, parts),
        }
    }

    /// A composite's part, or a scalar itself. What was just put together is taken apart at no cost.
    pub fn extract(&mut self, value: Value, index: u32) -> Value {
        if matches!(self.type_of(value), Type::Scalar(_)) {
            return value;
        }
        let ty = self.shader.part(self.ty(value), index);
        if self.is_zero(value) {
            return self.zero(ty);
        }
        if let Some(constant) = self.function.as_constant(value)
            && let Constant { value: ConstantValue::Composite(parts), symbol: None, .. } =
                &self.shader.constants[constant]
            && let Some(&part) = parts.get(index as usize)
        {
            return self.constant(part);
        }
        if let Some(Inst { op: Op::Construct, args, .. }) = self.function.source(value)
            && self.function.values[value].name.is_none()
            && args.len() as u32 == self.shader.part_count(self.ty(value))
        {
            return args[index as usize];
        }
        self.emit(Op::Extract(vec![index]), ty, &[value])
    }

    /// The same with no folding, so that the checker still sees what is undefined. `None` if there is no such part.
    pub(crate) fn extract_verbatim(&mut self, composite: Value, index: u32) -> Option<Value> {
        let ty = self.shader.types.intern_part(self.ty(composite), index)?;
        Some(self.emit(Op::Extract(vec![index]), ty, &[composite]))
    }

    pub fn parts(&mut self, value: Value) -> Vec<Value> {
        (0..self.shader.part_count(self.ty(value)).max(1)).map(|index| self.extract(value, index)).collect()
    }

    /// Some of a vector's components.
    pub fn swizzle(&mut self, vector: Value, components: &[u8]) -> Value {
        match components {
            &[only] => self.extract(vector, only.into()),
            _ if components.iter().copied().eq(0..self.lanes(vector) as u8) => vector,
            _ => {
                let ty = self.shader.numeric(self.scalar(vector), components.len() as u32);
                let unused = self.zero(self.ty(vector));
                self.emit(Op::Shuffle(components.iter().copied().map(Some).collect()), ty, &[vector, unused])
            }
        }
    }

    /// A pointer to a new local variable.
    pub fn variable(&mut self, ty: TypeId, name: Option<String>) -> Value {
        let ty = self.shader.pointer(Space::Function, ty);
        let local = Local { name, ty, initializer: None, decorations: Decorations::default(), origin: self.origin };
        let local = self.function.locals.push(local);
        self.function.add_value(ty, ValueDef::Local(local))
    }

    /// A pointer to a part of what `base` points to.
    pub fn access(&mut self, base: Value, indices: &[Value]) -> Value {
        let (Some((space, mut layout)), [_, ..]) = (self.shader.pointee(self.ty(base)), indices) else { return base };
        for &index in indices {
            let member = self.function.as_constant(index).and_then(|index| self.shader.constant_bits(index));
            layout = self.shader.part_layout(layout, member).0;
        }
        let ty = self.shader.types.intern(Type::Pointer { space, layout });
        self.emit(Op::Access, ty, &[&[base], indices].concat())
    }

    pub fn load(&mut self, pointer: Value) -> Value {
        self.emit(Op::Load(MemoryAccess::default()), self.pointee(pointer), &[pointer])
    }

    pub fn store(&mut self, pointer: Value, value: Value) {
        self.effect(Op::Store(MemoryAccess::default()), &[pointer, value]);
    }
}
