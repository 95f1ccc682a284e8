//! The built-in inputs of a compute shader, from an invocation's position and its workgroup.
//!
//! The *position* is the invocation's place among the lanes of its workgroup, so it decides the subgroup. It is also
//! the `LocalInvocationIndex`, unless quads are squares: in a workgroup 4 wide, positions 0 to 7 then have the indices
//! 0 1 4 5 2 3 6 7.

use smallvec::smallvec;
use spirkit_spirv::BuiltIn;

use super::{Alu, Num, Prim, Scalars};
use crate::EntryPoint;

/// Knows where each lane's invocation stands in the dispatch. Every value is an `I32`.
pub trait InvocationAlu: Alu {
    fn position(&mut self) -> Self::Value;

    fn workgroup_id(&mut self, axis: usize) -> Self::Value;

    fn workgroup_count(&mut self, axis: usize) -> Self::Value;
}

/// The `I32` components of a built-in. One that [`prepare`](crate::prepare) refuses has none.
pub fn expand_built_in<A: InvocationAlu>(
    alu: &mut A,
    built_in: BuiltIn,
    entry: &EntryPoint,
    subgroup_size: u32,
) -> Scalars<A::Value> {
    let size = entry.workgroup_size;
    match built_in {
        BuiltIn::WorkgroupId => (0..3).map(|axis| alu.workgroup_id(axis)).collect(),
        BuiltIn::NumWorkgroups => (0..3).map(|axis| alu.workgroup_count(axis)).collect(),
        BuiltIn::WorkgroupSize => size.iter().map(|&extent| word(alu, extent)).collect(),
        BuiltIn::SubgroupSize => smallvec![word(alu, subgroup_size)],
        BuiltIn::NumSubgroups => smallvec![word(alu, size.iter().product::<u32>().div_ceil(subgroup_size))],
        BuiltIn::DeviceIndex => smallvec![word(alu, 0)],
        _ => {
            let position = alu.position();
            from_position(alu, built_in, entry, subgroup_size, position)
        }
    }
}

fn from_position<A: InvocationAlu>(
    alu: &mut A,
    built_in: BuiltIn,
    entry: &EntryPoint,
    subgroup_size: u32,
    position: A::Value,
) -> Scalars<A::Value> {
    let lane = by(alu, Prim::And, position, subgroup_size - 1);
    match built_in {
        BuiltIn::LocalInvocationIndex => smallvec![local_index(alu, entry, position)],
        BuiltIn::LocalInvocationId => local_id(alu, entry, position)[..].into(),
        BuiltIn::GlobalInvocationId => {
            let local = local_id(alu, entry, position);
            let global = |axis| {
                let workgroup = alu.workgroup_id(axis);
                let corner = by(alu, Prim::Mul, workgroup, entry.workgroup_size[axis]);
                alu.apply(Prim::Add, Num::I32, &[corner, local[axis]])
            };
            (0..3).map(global).collect()
        }
        BuiltIn::SubgroupId => smallvec![by(alu, Prim::UDiv, position, subgroup_size)],
        BuiltIn::SubgroupLocalInvocationId => smallvec![lane],
        BuiltIn::SubgroupEqMask => lane_mask(alu, lane, subgroup_size, 1, 0),
        BuiltIn::SubgroupGeMask => lane_mask(alu, lane, subgroup_size, !0, 0),
        BuiltIn::SubgroupGtMask => lane_mask(alu, lane, subgroup_size, !1, 0),
        BuiltIn::SubgroupLeMask => lane_mask(alu, lane, subgroup_size, !1, !0),
        BuiltIn::SubgroupLtMask => lane_mask(alu, lane, subgroup_size, !0, !0),
        _ => Scalars::new(),
    }
}

/// The `LocalInvocationId` of the invocation at a position.
pub fn local_id<A: Alu>(alu: &mut A, entry: &EntryPoint, position: A::Value) -> [A::Value; 3] {
    let size = entry.workgroup_size;
    let mut rest = local_index(alu, entry, position);
    std::array::from_fn(|axis| {
        // The outermost axis needs no remainder, which keeps its id affine in the lane.
        if size[axis + 1..].iter().all(|&outer| outer == 1) {
            return std::mem::replace(&mut rest, word(alu, 0));
        }
        let quotient = by(alu, Prim::UDiv, rest, size[axis]);
        let whole = by(alu, Prim::Mul, quotient, size[axis]);
        alu.apply(Prim::Sub, Num::I32, &[std::mem::replace(&mut rest, quotient), whole])
    })
}

fn local_index<A: Alu>(alu: &mut A, entry: &EntryPoint, position: A::Value) -> A::Value {
    if !entry.has_square_quads() {
        return position;
    }
    // A band is two rows.
    let width = entry.workgroup_size[0];
    let band = by(alu, Prim::UDiv, position, 2 * width);
    let band_start = by(alu, Prim::Mul, band, 2 * width);
    let in_band = alu.apply(Prim::Sub, Num::I32, &[position, band_start]);
    let halved = by(alu, Prim::UShr, in_band, 1);
    let (corner, is_right) = (by(alu, Prim::And, halved, !1), by(alu, Prim::And, in_band, 1));
    let is_below = by(alu, Prim::And, halved, 1);
    let row_start = by(alu, Prim::Mul, is_below, width);
    [row_start, corner, is_right].into_iter().fold(band_start, |sum, term| alu.apply(Prim::Add, Num::I32, &[sum, term]))
}

/// `(pattern << lane) ^ flip`, cut to the subgroup, as four words.
fn lane_mask<A: Alu>(alu: &mut A, lane: A::Value, subgroup_size: u32, pattern: u64, flip: u64) -> Scalars<A::Value> {
    let [mut mask, flip, all] = [pattern, flip, u64::MAX >> (64 - subgroup_size)].map(|it| alu.constant(Num::I64, it));
    for (op, operand) in [(Prim::Shl, lane), (Prim::Xor, flip), (Prim::And, all)] {
        mask = alu.apply(op, Num::I64, &[mask, operand]);
    }
    let half = word(alu, 32);
    let upper = alu.apply(Prim::UShr, Num::I64, &[mask, half]);
    let [low, high] = [mask, upper].map(|bits| alu.apply(Prim::Resize(Num::I32), Num::I64, &[bits]));
    smallvec![low, high, word(alu, 0), word(alu, 0)]
}

fn word<A: Alu>(alu: &mut A, value: u32) -> A::Value {
    alu.constant(Num::I32, value.into())
}

fn by<A: Alu>(alu: &mut A, op: Prim, value: A::Value, constant: u32) -> A::Value {
    let constant = word(alu, constant);
    alu.apply(op, Num::I32, &[value, constant])
}
