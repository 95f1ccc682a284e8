//! The built-in inputs, from a lane's local index and its workgroup.

use smallvec::{SmallVec, smallvec};
use spirkit_ir::scalar::{Alu, Num, Prim};
use spirkit_spirv::BuiltIn;

use super::{Flattener, Result};
use crate::kernel::{Input, Op, Value};

type Words = SmallVec<[Value; 4]>;

impl Flattener<'_> {
    fn input(&mut self, input: Input) -> Value {
        self.builder.emit(Op::Input(input), SmallVec::new())
    }

    /// The `LocalInvocationIndex`, which is the lane's position in its workgroup unless quads are squares.
    fn invocation_index(&mut self) -> Value {
        let position = self.input(Input::LocalIndex);
        if !self.shader.entry.has_square_quads() {
            return position;
        }
        let (b, width) = (&mut self.builder, self.shader.entry.workgroup_size[0]);
        let band = b.int_by(Prim::UDiv, position, 2 * width);
        let band_start = b.int_by(Prim::Mul, band, 2 * width);
        let in_band = b.int(Prim::Sub, position, band_start);
        let halved = b.int_by(Prim::UShr, in_band, 1);
        let (corner, is_right) = (b.int_by(Prim::And, halved, !1), b.int_by(Prim::And, in_band, 1));
        let is_below = b.int_by(Prim::And, halved, 1);
        let row_start = b.int_by(Prim::Mul, is_below, width);
        [row_start, corner, is_right].into_iter().fold(band_start, |sum, term| b.int(Prim::Add, sum, term))
    }

    fn local_id(&mut self) -> [Value; 3] {
        let size = self.shader.entry.workgroup_size;
        let mut rest = self.invocation_index();
        std::array::from_fn(|axis| {
            if size[axis + 1..].iter().all(|&outer| outer == 1) {
                return std::mem::replace(&mut rest, self.builder.word(0));
            }
            let quotient = self.builder.int_by(Prim::UDiv, rest, size[axis]);
            let whole = self.builder.int_by(Prim::Mul, quotient, size[axis]);
            self.builder.int(Prim::Sub, std::mem::replace(&mut rest, quotient), whole)
        })
    }

    pub(super) fn built_in(&mut self, built_in: BuiltIn) -> Result<Words> {
        let (size, subgroup) = (self.shader.entry.workgroup_size, self.subgroup_size);
        let index = self.input(Input::LocalIndex);
        let lane = self.builder.int_by(Prim::And, index, subgroup - 1);
        Ok(match built_in {
            BuiltIn::LocalInvocationIndex => smallvec![self.invocation_index()],
            BuiltIn::LocalInvocationId => self.local_id()[..].into(),
            BuiltIn::WorkgroupId => (0..3).map(|axis| self.input(Input::Group(axis))).collect(),
            BuiltIn::NumWorkgroups => (0..3).map(|axis| self.input(Input::GroupCount(axis))).collect(),
            BuiltIn::WorkgroupSize => size.iter().map(|&extent| self.builder.word(extent)).collect(),
            BuiltIn::GlobalInvocationId => (self.local_id().into_iter().zip(size).zip(0..))
                .map(|((local, extent), axis)| {
                    let group = self.input(Input::Group(axis));
                    let first = self.builder.int_by(Prim::Mul, group, extent);
                    self.builder.int(Prim::Add, first, local)
                })
                .collect(),
            BuiltIn::SubgroupSize => smallvec![self.builder.word(subgroup)],
            BuiltIn::NumSubgroups => smallvec![self.builder.word(size.iter().product::<u32>().div_ceil(subgroup))],
            BuiltIn::SubgroupId => smallvec![self.builder.int_by(Prim::UDiv, index, subgroup)],
            BuiltIn::SubgroupLocalInvocationId => smallvec![lane],
            BuiltIn::SubgroupEqMask => self.lane_mask(lane, 1, 0),
            BuiltIn::SubgroupGeMask => self.lane_mask(lane, !0, 0),
            BuiltIn::SubgroupGtMask => self.lane_mask(lane, !1, 0),
            BuiltIn::SubgroupLeMask => self.lane_mask(lane, !1, !0),
            BuiltIn::SubgroupLtMask => self.lane_mask(lane, !0, !0),
            BuiltIn::DeviceIndex => smallvec![self.builder.word(0)],
            _ => return self.refuse(format_args!("the built-in {built_in}")),
        })
    }

    /// `(pattern << lane) ^ flip`, cut to the subgroup.
    fn lane_mask(&mut self, lane: Value, pattern: u64, flip: u64) -> Words {
        let builder = &mut self.builder;
        let [pattern, flip, all] =
            [pattern, flip, u64::MAX >> (64 - self.subgroup_size)].map(|bits| builder.constant(Num::I64, bits));
        let lane = builder.bits(lane);
        let steps = [(Prim::Shl, lane), (Prim::Xor, flip), (Prim::And, all)];
        let mask =
            steps.into_iter().fold(pattern, |mask, (prim, operand)| builder.apply(prim, Num::I64, &[mask, operand]));
        smallvec![mask.low, mask.high]
    }
}
