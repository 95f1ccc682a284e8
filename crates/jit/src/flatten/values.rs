//! Composite values as runs of scalars.

use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{ConstantId, ConstantValue, Type, TypeId};

use super::{Flattener, Scalars};
use crate::kernel::{Bits, Value};

impl Flattener<'_> {
    pub(super) fn zeros(&mut self, ty: TypeId) -> Scalars {
        Scalars::from_elem(self.builder.constant(Num::I32, 0), self.flat.count(ty))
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
    pub(super) fn append_words(&self, ty: TypeId, scalars: &[Bits], words: &mut Vec<Value>) {
        for (at, bits) in scalars.iter().enumerate() {
            words.push(bits.low);
            words.extend((self.flat.scalar(ty, at).bits == 64).then_some(bits.high));
        }
    }

    pub(super) fn take_words(&mut self, ty: TypeId, words: &mut impl Iterator<Item = Value>) -> Scalars {
        let zero = self.builder.word(0);
        let mut word = || words.next().unwrap_or(zero);
        let scalars = (0..self.flat.count(ty)).map(|at| self.flat.scalar(ty, at));
        scalars.map(|scalar| Bits { low: word(), high: if scalar.bits == 64 { word() } else { zero } }).collect()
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
