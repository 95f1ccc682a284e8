//! Composite values as runs of scalars.

use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_ir::{self as ir, ConstantId, ConstantValue, Inst, Type, TypeId};

use super::{Flattener, Frame, Scalars};
use crate::kernel::{Bits, Value};

impl<'a> Flattener<'a> {
    pub(super) fn all_scalars(&mut self, frame: &Frame<'a>, values: &[ir::Value]) -> Scalars {
        values.iter().flat_map(|&value| self.scalars(frame, value)).collect()
    }

    pub(super) fn select(&mut self, frame: &Frame<'a>, inst: &Inst) -> Scalars {
        let [conditions, a, b] = [0, 1, 2].map(|at| self.scalars(frame, inst.args[at]));
        let choices = conditions.iter().cycle().zip(a.into_iter().zip(b));
        choices.map(|(&condition, (a, b))| self.builder.apply(Prim::Select, Num::I64, &[condition, a, b])).collect()
    }

    /// `chosen` if `index` is `at`, and else `otherwise`.
    fn choose_at(&mut self, index: Value, at: usize, chosen: Bits, otherwise: Bits) -> Bits {
        let hit = self.builder.int_by(Prim::Eq, index, at as u32);
        let hit = self.builder.bits(hit);
        self.builder.apply(Prim::Select, Num::I64, &[hit, chosen, otherwise])
    }

    pub(super) fn extract_dynamic(&mut self, frame: &Frame<'a>, inst: &Inst) -> Scalars {
        let index = self.scalar(frame, inst.args[1]);
        let index = self.index(index, self.type_of(frame, inst.args[1]));
        let mut found = self.builder.constant(Num::I32, 0);
        for (at, component) in self.scalars(frame, inst.args[0]).into_iter().enumerate() {
            found = self.choose_at(index, at, component, found);
        }
        smallvec::smallvec![found]
    }

    pub(super) fn insert_dynamic(&mut self, frame: &Frame<'a>, inst: &Inst) -> Scalars {
        let (new, index) = (self.scalar(frame, inst.args[1]), self.scalar(frame, inst.args[2]));
        let index = self.index(index, self.type_of(frame, inst.args[2]));
        let components = self.scalars(frame, inst.args[0]).into_iter().enumerate();
        components.map(|(at, old)| self.choose_at(index, at, new, old)).collect()
    }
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
            if self.flat.scalar(ty, at).bits == 64 {
                words.push(bits.high);
            }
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
        match ty.scalar().map_or(Num::I32, |scalar| scalar.num()) {
            Num::I64 => self.builder.narrowed(index),
            narrow => self.builder.sign_extend(index.low, narrow),
        }
    }
}
