//! Composite values as runs of scalars.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{ConstantId, ConstantValue, Type, TypeId};

use super::{Flattener, Scalars};
use crate::kernel::{Bits, Value};

/// The type of each scalar of a type, worked out once. Pointers and handles count as 64-bit integers.
#[derive(Default)]
pub struct Shapes(FxHashMap<TypeId, Rc<[Num]>>);

impl Flattener<'_> {
    pub(super) fn leaves(&mut self, ty: TypeId) -> Rc<[Num]> {
        if let Some(known) = self.shapes.0.get(&ty) {
            return known.clone();
        }
        let leaves: Rc<[Num]> = match &self.shader.types[ty] {
            Type::Scalar(scalar) => vec![scalar.num()],
            Type::Vector { scalar, size } => vec![scalar.num(); usize::from(*size)],
            Type::Matrix { scalar, columns, rows } => vec![scalar.num(); usize::from(*columns) * usize::from(*rows)],
            Type::Array { element, length, .. } => self.leaves(*element).repeat(*length as usize),
            Type::Struct { members, .. } => members.iter().flat_map(|member| self.leaves(member.ty).to_vec()).collect(),
            _ => vec![Num::I64],
        }
        .into();
        self.shapes.0.insert(ty, leaves.clone());
        leaves
    }

    /// Which of a composite's scalars make up the part at `path`.
    pub(super) fn part(&mut self, mut ty: TypeId, path: &[u32]) -> Range<usize> {
        let mut start = 0;
        for (depth, &index) in path.iter().enumerate() {
            let index = index as usize;
            match (&self.shader.types[ty], path.get(depth + 1)) {
                (Type::Struct { members, .. }, _) => {
                    start += members[..index].iter().map(|member| self.leaves(member.ty).len()).sum::<usize>();
                    ty = members[index].ty;
                }
                (Type::Array { element, .. }, _) => {
                    start += index * self.leaves(*element).len();
                    ty = *element;
                }
                (Type::Matrix { rows, .. }, row) => {
                    let column = start + index * usize::from(*rows);
                    return row.map_or(column..column + usize::from(*rows), |&row| {
                        column + row as usize..column + row as usize + 1
                    });
                }
                _ => return start + index..start + index + 1,
            }
        }
        start..start + self.leaves(ty).len()
    }

    pub(super) fn zeros(&mut self, ty: TypeId) -> Scalars {
        Scalars::from_elem(self.builder.constant(Num::I32, 0), self.leaves(ty).len())
    }

    pub(super) fn constant(&mut self, id: ConstantId) -> Scalars {
        let constant = &self.shader.constants[id];
        match &constant.value {
            ConstantValue::Scalar(bits) => {
                let ty = self.shader.types[constant.ty].scalar().map_or(Num::I64, |scalar| scalar.num());
                smallvec::smallvec![self.builder.constant(ty, *bits)]
            }
            ConstantValue::Composite(parts) => parts.iter().flat_map(|&part| self.constant(part)).collect(),
            ConstantValue::Zero | ConstantValue::Undefined => self.zeros(constant.ty),
        }
    }

    /// Appends the words that carry a value of this type across control flow.
    pub(super) fn append_words(&mut self, ty: TypeId, scalars: &[Bits], words: &mut Vec<Value>) {
        for (leaf, bits) in self.leaves(ty).iter().zip(scalars) {
            words.push(bits.low);
            words.extend((leaf.bits() == 64).then_some(bits.high));
        }
    }

    pub(super) fn take_words(&mut self, ty: TypeId, words: &mut impl Iterator<Item = Value>) -> Scalars {
        let zero = self.builder.word(0);
        let mut word = || words.next().unwrap_or(zero);
        self.leaves(ty)
            .iter()
            .map(|leaf| Bits { low: word(), high: if leaf.bits() == 64 { word() } else { zero } })
            .collect()
    }

    /// An integer of any width as a signed 32-bit index. One that does not fit becomes one that is in no bounds.
    pub(super) fn index(&mut self, index: Bits, ty: &Type) -> Value {
        let ty = ty.scalar().map_or(Num::I32, |scalar| scalar.num());
        if ty != Num::I64 {
            return self.builder.sign_extend(index.low, ty);
        }
        let (sign, far) = (self.builder.int_by(Prim::SShr, index.low, 31), self.builder.word(1 << 31));
        let fits = self.builder.int(Prim::Eq, sign, index.high);
        self.builder.select(fits, index.low, far)
    }
}
