//! The types of values, and constants.

use spirkit_ir::{Constant, ConstantId, ConstantValue, GlobalId, Scalar, Type, TypeId, Value, ValueDef};

use super::Editor;
use crate::Language;

impl Editor<'_> {
    pub fn language(&self) -> Language {
        self.program.options.language
    }

    /// Whether the function stands for a constant, and so must stay one expression.
    pub fn is_constant(&self) -> bool {
        self.program.constant_functions.contains(&self.id)
    }

    pub fn ty(&self, value: Value) -> TypeId {
        self.function.values[value].ty
    }

    pub fn shape(&self, value: Value) -> &Type {
        &self.program.shader.types[self.ty(value)]
    }

    /// The component type of a number, a vector or a matrix.
    pub fn scalar(&self, value: Value) -> Scalar {
        self.shape(value).scalar().unwrap_or(Scalar::BOOL)
    }

    pub fn lanes(&self, value: Value) -> u32 {
        self.program.lanes(self.ty(value))
    }

    /// The type of `value` with other components.
    pub fn like(&mut self, value: Value, scalar: Scalar) -> TypeId {
        match *self.shape(value) {
            Type::CooperativeMatrix { rows, columns, role, .. } => {
                self.program.shader.types.intern(Type::CooperativeMatrix { scalar, rows, columns, role })
            }
            _ => self.program.numeric(scalar, self.lanes(value)),
        }
    }

    pub fn global(&mut self, global: GlobalId) -> Value {
        self.function.add_value(self.program.shader.globals[global].ty, ValueDef::Global(global))
    }

    pub fn constant(&mut self, constant: ConstantId) -> Value {
        self.function.add_value(self.program.shader.constants[constant].ty, ValueDef::Constant(constant))
    }

    /// A scalar, or a vector with these bits in each component.
    pub fn splat(&mut self, ty: TypeId, bits: u64) -> Value {
        let scalar = self.program.shader.types[ty].scalar().unwrap_or(Scalar::U32);
        let component = self.program.numeric(scalar, 1);
        let mut constant = self.program.shader.plain_constant(component, ConstantValue::Scalar(bits));
        if component != ty {
            constant = self
                .program
                .shader
                .plain_constant(ty, ConstantValue::Composite(vec![constant; self.program.lanes(ty) as usize]));
        }
        self.constant(constant)
    }

    pub fn uint(&mut self, value: u32) -> Value {
        let ty = self.program.numeric(Scalar::U32, 1);
        self.splat(ty, value.into())
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        let ty = self.program.numeric(Scalar::BOOL, 1);
        self.splat(ty, value.into())
    }

    pub fn zero(&mut self, ty: TypeId) -> Value {
        let constant = self.program.zero(ty);
        self.constant(constant)
    }

    /// The bits of a scalar that is known now.
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.program.bits(self.function.as_constant(value)?)
    }

    /// The bits of each component of a scalar or vector that is known now.
    pub fn component_bits(&self, value: Value) -> Option<Vec<u64>> {
        let constant = self.function.as_constant(value)?;
        match &self.program.shader.constants[constant] {
            Constant { value: ConstantValue::Composite(parts), symbol: None, .. } => {
                parts.iter().map(|&part| self.program.bits(part)).collect()
            }
            _ => Some(vec![self.program.bits(constant)?; self.lanes(value) as usize]),
        }
    }

    /// Whether a value is all zeros, or may be taken to be.
    pub fn is_zero(&self, value: Value) -> bool {
        self.bits(value) == Some(0)
    }
}
