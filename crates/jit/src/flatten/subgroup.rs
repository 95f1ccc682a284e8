//! The subgroup primitives.

use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::{Alu, Num, Prim, SubgroupAlu};

use crate::kernel::{Bits, Builder, Input, Op, Value};

pub struct Lanes<'a> {
    pub builder: &'a mut Builder,
    pub size: u32,
}

impl Lanes<'_> {
    fn exchange(&mut self, op: Op, value: Bits, source: Option<Value>) -> Bits {
        let [low, high] = [value.low, value.high].map(|word| match self.builder.kernel.constant(word) {
            Some(_) => word,
            None => self.builder.emit(op, [word].into_iter().chain(source).collect()),
        });
        Bits { low, high }
    }
}

impl Alu for Lanes<'_> {
    type Value = Bits;

    fn constant(&mut self, ty: Num, bits: u64) -> Bits {
        self.builder.constant(ty, bits)
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[Bits]) -> Bits {
        self.builder.apply(op, ty, args)
    }
}

impl SubgroupAlu for Lanes<'_> {
    fn subgroup_size(&self) -> u32 {
        self.size
    }

    fn lane(&mut self) -> Bits {
        let lane = self.builder.emit(Op::Input(Input::Lane), SmallVec::new());
        let lane = self.builder.int_by(Prim::And, lane, self.size - 1);
        self.builder.bits(lane)
    }

    fn active(&mut self) -> Bits {
        let active = self.builder.emit(Op::Active, SmallVec::new());
        self.builder.bits(active)
    }

    fn ballot(&mut self, condition: Bits) -> Bits {
        let [low, high] = [0, 1].map(|word| match u32::from(word) * 32 < self.size {
            true => self.builder.emit(Op::Ballot(word), smallvec![condition.low]),
            false => self.builder.word(0),
        });
        Bits { low, high }
    }

    fn shuffle(&mut self, ty: Num, value: Bits, source: Bits) -> Bits {
        let source = self.builder.int_by(Prim::And, source.low, self.size - 1);
        match self.builder.kernel.constant(source) {
            Some(source) => self.permute(ty, value, &|_| source),
            None => self.exchange(Op::Shuffle, value, Some(source)),
        }
    }

    fn permute(&mut self, _: Num, value: Bits, source: &dyn Fn(u32) -> u32) -> Bits {
        let sources = (0..self.size).map(|lane| (source(lane) % self.size) as u8).collect();
        let permutation = self.builder.kernel.tables.permutations.intern(sources);
        self.exchange(Op::Permute(permutation), value, None)
    }
}
