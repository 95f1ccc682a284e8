//! Values as flat lists of scalars. An array of descriptors is its first region number, with their count above.

use std::rc::Rc;

use spirkit_ir::{ConstantId, ConstantValue, Scalar, TypeId, Value, ValueDef};

use super::{Lowered, RegisterKind, Result, Translator};
use crate::program::Reg;

impl Translator<'_> {
    pub(super) fn type_of(&mut self, value: Value) -> TypeId {
        self.frame().function.values[value].ty
    }

    /// The type of each scalar of a scalar, vector or matrix.
    pub(super) fn component(&mut self, value: Value) -> Scalar {
        let ty = self.type_of(value);
        self.shader.types[ty].scalar().unwrap_or(Scalar::U64)
    }

    pub(super) fn is_used(&mut self, value: Value) -> bool {
        let (id, function) = (self.frame().id, self.frame().function);
        self.use_counts.entry(id).or_insert_with(|| function.use_counts())[value.index()] > 0
    }

    pub(super) fn define(&mut self, value: Value, lowered: Lowered) {
        self.frame().values[value.index()] = Some(lowered);
    }

    pub(super) fn lowered(&mut self, value: Value) -> Result<Lowered> {
        let frame = self.frame();
        let found = match frame.function.values[value].def {
            ValueDef::Constant(constant) => Some(Lowered::Scalars(self.constant_scalars(constant)?)),
            ValueDef::Global(global) => self.globals.get(&global).cloned(),
            ValueDef::Local(local) => frame.locals.get(local.index()).cloned(),
            ValueDef::Param(_) | ValueDef::Result(_) => frame.values[value.index()].clone(),
        };
        found.ok_or_else(|| self.error("a value is used before it is defined"))
    }

    pub(super) fn scalars(&mut self, value: Value) -> Result<Rc<[Reg]>> {
        Ok(match self.lowered(value)? {
            Lowered::Scalars(scalars) => scalars,
            Lowered::Pointer(pointer) => Rc::new([self.pack(&pointer)]),
        })
    }

    pub(super) fn scalar(&mut self, value: Value) -> Result<Reg> {
        self.scalars(value)?.first().copied().ok_or_else(|| self.error("an operand is not a scalar"))
    }

    pub(super) fn all_scalars(&mut self, values: &[Value]) -> Result<Vec<Reg>> {
        let mut all = Vec::new();
        for &value in values {
            let scalars = self.scalars(value)?;
            self.charge(scalars.len())?;
            all.extend(scalars.iter());
        }
        Ok(all)
    }

    pub(super) fn undefined(&mut self) -> Reg {
        self.register(RegisterKind::Undefined)
    }

    pub(super) fn constant_scalars(&mut self, id: ConstantId) -> Result<Rc<[Reg]>> {
        if let Some(known) = self.constants.get(&id) {
            return Ok(known.clone());
        }
        let constant = &self.shader.constants[id];
        let count = self.flat.count(constant.ty);
        self.charge(count)?;
        let scalars: Rc<[Reg]> = match &constant.value {
            ConstantValue::Scalar(bits) => Rc::new([self.literal(*bits)]),
            ConstantValue::Zero => vec![self.literal(0); count].into(),
            ConstantValue::Undefined => vec![self.undefined(); count].into(),
            ConstantValue::Composite(parts) => {
                parts.iter().map(|&part| self.constant_scalars(part)).collect::<Result<Vec<_>>>()?.concat().into()
            }
        };
        self.constants.insert(id, scalars.clone());
        Ok(scalars)
    }
}
