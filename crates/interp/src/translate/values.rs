//! Values as flat lists of scalars. A pointer or a handle is one scalar, and an array of descriptors two: its first
//! region number and how many there are.

use std::ops::Range;
use std::rc::Rc;

use spirkit_ir::{ConstantId, ConstantValue, Scalar, Type, TypeId, Value, ValueDef};

use super::{Held, Result, Role, Translator};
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

    pub(super) fn scalar_count(&mut self, ty: TypeId) -> usize {
        if let Some(&count) = self.scalar_counts.get(&ty) {
            return count;
        }
        let count = match self.shader.types[ty] {
            Type::Vector { size, .. } => size.into(),
            Type::Matrix { columns, rows, .. } => usize::from(columns) * usize::from(rows),
            Type::Array { element, length, .. } => self.scalar_count(element).saturating_mul(length as usize),
            Type::Struct { ref members, .. } => {
                members.iter().fold(0, |count: usize, member| count.saturating_add(self.scalar_count(member.ty)))
            }
            Type::RuntimeArray { .. } => 0,
            Type::Descriptors { .. } => 2,
            _ => 1,
        };
        self.scalar_counts.insert(ty, count);
        count
    }

    /// Where a part of a composite lies among its scalars.
    pub(super) fn part(&mut self, ty: TypeId, indices: &[u32]) -> Result<Range<usize>> {
        let (mut start, mut len, mut ty) = (0, self.scalar_count(ty), Some(ty));
        for index in indices.iter().map(|&index| index as usize) {
            let outer = len;
            let skipped;
            (skipped, len, ty) = match ty.map(|ty| &self.shader.types[ty]) {
                Some(Type::Struct { members, .. }) if index < members.len() => {
                    self.charge(index)?;
                    let skipped = members[..index].iter().map(|member| self.scalar_count(member.ty)).sum();
                    (skipped, self.scalar_count(members[index].ty), Some(members[index].ty))
                }
                Some(&Type::Array { element, .. }) => {
                    let each = self.scalar_count(element);
                    (each.saturating_mul(index), each, Some(element))
                }
                Some(&Type::Matrix { rows, .. }) => (index * usize::from(rows), rows.into(), None),
                _ => (index, 1, None),
            };
            if skipped.saturating_add(len) > outer {
                return Err(self.error(format!("the composite has no part {index}")));
            }
            start += skipped;
        }
        Ok(start..start + len)
    }

    pub(super) fn define(&mut self, value: Value, held: Held) {
        self.frame().values[value.index()] = Some(held);
    }

    pub(super) fn held(&mut self, value: Value) -> Result<Held> {
        let frame = self.frame();
        let found = match frame.function.values[value].def {
            ValueDef::Constant(constant) => Some(Held::Scalars(self.constant_scalars(constant)?)),
            ValueDef::Global(global) => self.globals.get(&global).cloned(),
            ValueDef::Local(local) => frame.locals.get(local.index()).cloned(),
            ValueDef::Param(_) | ValueDef::Result(_) => frame.values[value.index()].clone(),
        };
        found.ok_or_else(|| self.error("a value is used before it is defined"))
    }

    pub(super) fn scalars(&mut self, value: Value) -> Result<Rc<[Reg]>> {
        Ok(match self.held(value)? {
            Held::Scalars(scalars) => scalars,
            Held::Place(place) => Rc::new([self.pack(&place)]),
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
        self.register(Role::Undefined)
    }

    pub(super) fn constant_scalars(&mut self, id: ConstantId) -> Result<Rc<[Reg]>> {
        if let Some(known) = self.constants.get(&id) {
            return Ok(known.clone());
        }
        let constant = &self.shader.constants[id];
        let count = self.scalar_count(constant.ty);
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
