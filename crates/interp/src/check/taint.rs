//! Which bits of which values are undefined, and why.
//!
//! Bitwise operations and shifts are followed bit by bit, so that a word can be built in an unset variable. Any other
//! operation on an undefined bit makes all of its result undefined.

use spirkit_ir::scalar::{Num, Prim, evaluate};

use crate::machine::{Lanes, MAX_LANES, Registers};
use crate::probe::SourceId;
use crate::program::{Calc, Operation, Reg};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Taint {
    /// Set where the value is undefined.
    pub bits: u64,
    pub source: SourceId,
    /// Whether a use of it is an error. Only then does it explain other faults.
    pub is_error: bool,
    /// The offset in an unset variable, or the operand that made a result undefined.
    pub detail: u64,
}

impl Taint {
    pub const NONE: Self = Self { bits: 0, source: SourceId::UNDEFINED_CONSTANT, is_error: false, detail: 0 };

    pub fn with_bits(self, bits: u64) -> Self {
        Self { bits, ..self }
    }

    /// The bits of both, blamed on the first that has any, unless only the other is an error.
    pub fn or(self, other: Self) -> Self {
        let is_other_worse = other.bits != 0 && other.is_error && !self.is_error;
        if self.bits == 0 || is_other_worse { other } else { self }.with_bits(self.bits | other.bits)
    }

    /// Wholly undefined, if at all.
    pub fn smeared(self) -> Self {
        self.with_bits(if self.bits == 0 { 0 } else { u64::MAX })
    }
}

#[derive(Clone, Debug)]
enum Details {
    Same(Taint),
    Each(Box<[Taint; MAX_LANES]>),
}

/// The taints of a batch's registers.
#[derive(Clone, Debug, Default)]
pub(crate) struct Taints {
    /// For each register, the lanes with any undefined bit. This is all that defined values ever access.
    lanes: Vec<Lanes>,
    details: Vec<Details>,
}

impl Taints {
    pub(super) fn reserve(&mut self, registers: usize) {
        self.lanes.resize(registers, Lanes::NONE);
        self.details.resize(registers, Details::Same(Taint::NONE));
    }

    #[inline]
    pub(super) fn lanes(&self, register: Reg) -> Lanes {
        self.lanes[register.index()]
    }

    /// Those of `lanes` in which a use of the register would be an error.
    #[inline]
    pub(super) fn errors(&self, register: Reg, lanes: Lanes) -> Lanes {
        (self.lanes(register) & lanes).into_iter().filter(|&lane| self.get(register, lane).is_error).collect()
    }

    #[inline]
    pub(super) fn get(&self, register: Reg, lane: usize) -> Taint {
        match &self.details[register.index()] {
            _ if !self.lanes(register).has(lane) => Taint::NONE,
            Details::Same(taint) => *taint,
            Details::Each(taints) => taints[lane],
        }
    }

    #[inline]
    pub(super) fn clear(&mut self, register: Reg, lanes: Lanes) {
        self.lanes[register.index()] = self.lanes(register) & !lanes;
    }

    pub(super) fn set(&mut self, register: Reg, lanes: Lanes, taint: Taint) {
        self.clear(register, lanes);
        if taint.bits == 0 {
            return;
        }
        let others = self.lanes(register);
        let details = &mut self.details[register.index()];
        if let Details::Same(same) = details
            && !others.is_empty()
            && *same != taint
        {
            *details = Details::Each(Box::new([*same; MAX_LANES]));
        }
        match details {
            Details::Each(taints) if !others.is_empty() || lanes.len() == 1 => {
                lanes.into_iter().for_each(|lane| taints[lane] = taint)
            }
            _ => *details = Details::Same(taint),
        }
        self.lanes[register.index()] = others | lanes;
    }

    /// Follows `calcs` up to the first, other than at the start, that needs the values of its operands.
    pub(super) fn follow(&mut self, registers: &Registers, calcs: &[Calc], lanes: Lanes) -> usize {
        for (done, calc) in calcs.iter().enumerate() {
            let [a, b, c] = calc.args;
            let tainted = (self.lanes(a) | self.lanes(b) | self.lanes(c)) & lanes;
            let is_copy = matches!(calc.op, Operation::Copy | Operation::Merge);
            if !tainted.is_empty() && !is_copy && done > 0 {
                return done;
            }
            self.clear(calc.result, if calc.op == Operation::Merge { lanes } else { !Lanes::NONE });
            if tainted.is_empty() {
                continue;
            }
            if is_copy && let Details::Same(taint) = self.details[a.index()] {
                self.set(calc.result, tainted, taint);
                continue;
            }
            for lane in tainted {
                let taints = calc.args.map(|arg| self.get(arg, lane));
                let taint = match calc.op {
                    Operation::Prim(op, ty) => primitive(op, ty, calc.args.map(|arg| registers[arg][lane]), taints),
                    Operation::Index(_) => taints[0].or(taints[1]).smeared(),
                    _ => taints[0],
                };
                self.set(calc.result, Lanes::only(lane), taint);
            }
        }
        calcs.len()
    }
}

pub(super) fn primitive(op: Prim, ty: Num, [x, y, z]: [u64; 3], [a, b, c]: [Taint; 3]) -> Taint {
    if op == Prim::Select {
        let differs = b.or(c).bits | (y ^ z);
        return if a.bits & 1 != 0 {
            a.or(b).or(c).with_bits(differs)
        } else if x != 0 {
            b
        } else {
            c
        };
    }
    let count_mask = if matches!(op, Prim::Shl | Prim::UShr | Prim::SShr) { Num::I32 } else { ty }.mask();
    let [a, b, c] = [(a, ty.mask()), (b, count_mask), (c, ty.mask())].map(|(it, mask)| it.with_bits(it.bits & mask));
    let any = a.or(b).or(c);
    let is_defined_zero = |value: u64, taint: Taint| value | taint.bits == 0;
    let bits = match op {
        Prim::And => any.bits & (x | a.bits) & (y | b.bits),
        Prim::Or => any.bits & (!x | a.bits) & (!y | b.bits),
        Prim::Xor => any.bits,
        Prim::Shl | Prim::UShr | Prim::SShr if b.bits == 0 => evaluate(op, ty, &[a.bits, y]),
        Prim::Resize(_) | Prim::SignExtend(_) => evaluate(op, ty, &[a.bits]),
        Prim::Mul if is_defined_zero(x, a) || is_defined_zero(y, b) => 0,
        // Carries only go up.
        Prim::Add | Prim::Sub | Prim::Mul => any.bits | any.bits.wrapping_neg(),
        Prim::Eq if (x ^ y) & !any.bits != 0 => 0,
        _ => any.smeared().bits,
    };
    any.with_bits(bits & op.result(ty).mask())
}
