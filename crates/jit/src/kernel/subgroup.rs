//! The subgroup primitives.

use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::{Num, Prim, SubgroupAlu};

use super::{Bits, Builder, Input, Op, Value};

impl Builder {
    fn exchange(&mut self, op: Op, value: Bits, source: Option<Value>) -> Bits {
        let [low, high] = [value.low, value.high].map(|word| match self.kernel.constant(word) {
            Some(_) => word,
            None => self.emit(op, [word].into_iter().chain(source).collect()),
        });
        Bits { low, high }
    }
}

impl SubgroupAlu for Builder {
    fn subgroup_size(&self) -> u32 {
        self.kernel.tables.subgroup
    }

    fn lane(&mut self) -> Bits {
        let lane = self.emit(Op::Input(Input::Lane), SmallVec::new());
        let lane = self.int_by(Prim::And, lane, self.kernel.tables.subgroup - 1);
        self.bits(lane)
    }

    fn active(&mut self) -> Bits {
        let active = self.emit(Op::Active, SmallVec::new());
        self.bits(active)
    }

    fn ballot(&mut self, condition: Bits) -> Bits {
        let [low, high] = [0, 1].map(|word| match u32::from(word) * 32 < self.kernel.tables.subgroup {
            true => self.emit(Op::Ballot(word), smallvec![condition.low]),
            false => self.word(0),
        });
        Bits { low, high }
    }

    fn shuffle(&mut self, ty: Num, value: Bits, source: Bits) -> Bits {
        let source = self.int_by(Prim::And, source.low, self.kernel.tables.subgroup - 1);
        match self.kernel.constant(source) {
            Some(source) => self.permute(ty, value, &|_| source),
            None => self.exchange(Op::Shuffle, value, Some(source)),
        }
    }

    fn permute(&mut self, _: Num, value: Bits, source: &dyn Fn(u32) -> u32) -> Bits {
        let sources =
            (0..self.kernel.tables.subgroup).map(|lane| (source(lane) % self.kernel.tables.subgroup) as u8).collect();
        let permutation = self.kernel.tables.permutations.intern(sources);
        self.exchange(Op::Permute(permutation), value, None)
    }
}
