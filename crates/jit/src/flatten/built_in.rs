//! Where a lane stands in the dispatch, from which the built-in inputs are made.

use smallvec::SmallVec;
use spirkit_ir::scalar::InvocationAlu;

use crate::kernel::{Bits, Builder, Input, Op};

fn input(builder: &mut Builder, input: Input) -> Bits {
    let word = builder.emit(Op::Input(input), SmallVec::new());
    builder.bits(word)
}

impl InvocationAlu for Builder {
    fn position(&mut self) -> Bits {
        input(self, Input::LocalIndex)
    }

    fn workgroup_id(&mut self, axis: usize) -> Bits {
        input(self, Input::Group(axis as u8))
    }

    fn workgroup_count(&mut self, axis: usize) -> Bits {
        input(self, Input::GroupCount(axis as u8))
    }
}
