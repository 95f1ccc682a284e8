//! The types of values, and constants.

use super::Editor;
use crate::{Constant, ConstantId, ConstantValue, GlobalId, Role, Scalar, Space, Type, TypeId, Value, ValueDef};

impl Editor<'_> {
    /// Whether the function stands for a constant, and so must stay one expression.
    pub fn is_constant(&self) -> bool {
        matches!(self.function.role, Role::Constant(_))
    }

    #[inline]
    pub fn ty(&self, value: Value) -> TypeId {
        self.function.values[value].ty
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> &Type {
        &self.shader.types[self.ty(value)]
    }

    /// The type that a pointer points to.
    pub fn pointee(&self, pointer: Value) -> TypeId {
        self.shader.pointee_type(self.ty(pointer)).map_or(self.ty(pointer), |(_, ty)| ty)
    }

    /// Where a pointer points; `None` for any other value.
    #[inline]
    pub fn space(&self, pointer: Value) -> Option<Space> {
        Some(self.shader.pointee(self.ty(pointer))?.0)
    }

    /// The component type of a number, a vector or a matrix.
    #[inline]
    pub fn scalar(&self, value: Value) -> Scalar {
        self.type_of(value).scalar().unwrap_or(Scalar::BOOL)
    }

    /// A vector's size, or else 1.
    #[inline]
    pub fn lanes(&self, value: Value) -> u32 {
        self.shader.lanes(self.ty(value))
    }

    /// The type of `value` with other components.
    pub fn like(&mut self, value: Value, scalar: Scalar) -> TypeId {
        match *self.type_of(value) {
            Type::CooperativeMatrix { rows, columns, role, .. } => {
                self.shader.types.intern(Type::CooperativeMatrix { scalar, rows, columns, role })
            }
            _ => self.shader.numeric(scalar, self.lanes(value)),
        }
    }

    pub fn global(&mut self, global: GlobalId) -> Value {
        self.shader.globals[global].used = true;
        self.function.add_value(self.shader.globals[global].ty, ValueDef::Global(global))
    }

    pub fn constant(&mut self, constant: ConstantId) -> Value {
        self.function.add_value(self.shader.constants[constant].ty, ValueDef::Constant(constant))
    }

    pub fn literal(&mut self, scalar: Scalar, bits: u64) -> Value {
        let constant = self.shader.scalar_constant(scalar, bits);
        self.constant(constant)
    }

    /// A scalar, or a vector with these bits in each component.
    pub fn splat(&mut self, ty: TypeId, bits: u64) -> Value {
        self.components(ty, &[bits; 4][..self.shader.lanes(ty) as usize])
    }

    /// A constant scalar or vector.
    pub fn components(&mut self, ty: TypeId, bits: &[u64]) -> Value {
        let scalar = self.shader.types[ty].scalar().unwrap_or(Scalar::U32);
        if let Type::Scalar(_) = self.shader.types[ty] {
            return self.literal(scalar, bits[0]);
        }
        let parts = bits.iter().map(|&bits| self.shader.scalar_constant(scalar, bits)).collect();
        let constant = self.shader.plain_constant(ty, ConstantValue::Composite(parts));
        self.constant(constant)
    }

    pub fn uint(&mut self, value: u32) -> Value {
        self.literal(Scalar::U32, value.into())
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.literal(Scalar::BOOL, value.into())
    }

    pub fn zero(&mut self, ty: TypeId) -> Value {
        let constant = self.shader.zero(ty);
        self.constant(constant)
    }

    pub fn undefined(&mut self, ty: TypeId) -> Value {
        let constant = self.shader.plain_constant(ty, ConstantValue::Undefined);
        self.constant(constant)
    }

    /// The bits of a scalar that is known now.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.shader.fixed_bits(self.function.as_constant(value)?)
    }

    /// The bits of each component of a scalar or vector that is known now.
    pub fn component_bits(&self, value: Value) -> Option<Vec<u64>> {
        let constant = self.function.as_constant(value)?;
        match &self.shader.constants[constant] {
            Constant { value: ConstantValue::Composite(parts), symbol: None, .. } => {
                parts.iter().map(|&part| self.shader.fixed_bits(part)).collect()
            }
            _ => Some(vec![self.shader.fixed_bits(constant)?; self.lanes(value) as usize]),
        }
    }

    /// Whether a value is all zeros, or may be taken to be.
    pub fn is_zero(&self, value: Value) -> bool {
        self.bits(value) == Some(0)
    }
}
