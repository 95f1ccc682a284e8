//! What atomic operations leave in memory.

use super::{Alu, Bits, Num, Prim};
use crate::AtomicOp;

/// The value that `op` leaves where `old` was. `value` and `comparator` are ignored by those that take none.
#[inline]
pub fn expand_atomic<A: Alu + ?Sized>(
    alu: &mut A,
    op: AtomicOp,
    ty: Num,
    old: A::Value,
    value: A::Value,
    comparator: A::Value,
) -> A::Value {
    let prim = match op {
        AtomicOp::Load => return old,
        AtomicOp::Store | AtomicOp::Exchange => return value,
        AtomicOp::CompareExchange => {
            let equal = alu.apply(Prim::Eq, Num::int(ty.bits()), &[old, comparator]);
            return alu.apply(Prim::Select, ty, &[equal, value, old]);
        }
        AtomicOp::FMin | AtomicOp::FMax => {
            // A NaN loses to a number, on either side.
            let best = alu.apply(if op == AtomicOp::FMin { Prim::FMin } else { Prim::FMax }, ty, &[value, old]);
            let is_number = alu.apply(Prim::FEq, ty, &[old, old]);
            return alu.apply(Prim::Select, ty, &[is_number, best, value]);
        }
        AtomicOp::Add => Prim::Add,
        AtomicOp::Sub => Prim::Sub,
        AtomicOp::SMin => Prim::SMin,
        AtomicOp::UMin => Prim::UMin,
        AtomicOp::SMax => Prim::SMax,
        AtomicOp::UMax => Prim::UMax,
        AtomicOp::And => Prim::And,
        AtomicOp::Or => Prim::Or,
        AtomicOp::Xor => Prim::Xor,
        AtomicOp::FAdd => Prim::FAdd,
    };
    alu.apply(prim, ty, &[old, value])
}

/// [`expand_atomic`] on plain bits.
#[inline]
pub fn atomic_update(op: AtomicOp, ty: Num, old: u64, value: u64, comparator: u64) -> u64 {
    expand_atomic(&mut Bits, op, ty, old, value, comparator)
}
