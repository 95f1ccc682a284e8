//! Takes a field of bits straight from the word that it first lay in.
//!
//! Narrow types are words in the kernel, so unpacking one masks, shifts and extends at each width on the way. The second
//! signed byte of a word arrives as `((x << 16 >> 16) >> 8 & 255) << 24 >> 24`, and is `x << 16 >> 24`.

use super::{Builder, Class, LogicOp, Op, Reg, Shift};

/// Chains are short, and a limit keeps long ones from costing their square.
const MAX_STEPS: usize = 6;

/// `width` bits of `word`, from bit `low` up.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Field {
    word: Reg,
    low: u8,
    width: u8,
}

impl Builder {
    /// `value & mask`, if the mask keeps low bits that there is a shorter way to.
    pub(super) fn unsigned_field(&mut self, value: Reg, mask: Reg) -> Option<Reg> {
        let bits = self.known_fill(mask).filter(|&bits| bits != 0 && bits.wrapping_add(1).is_power_of_two())?;
        let Field { word, low, width } = self.origin(Field { word: value, low: 0, width: bits.count_ones() as u8 })?;
        let lowered = self.shifted(Shift::Right, word, low);
        Some(if low + width == 32 { lowered } else { self.logic(LogicOp::And, lowered, mask) })
    }

    /// `value >> count` with its sign, if there is a shorter way to those bits.
    pub(super) fn signed_field(&mut self, value: Reg, count: u8) -> Option<Reg> {
        let Field { word, low, .. } = self.origin(Field { word: value, low: count, width: 32 - count })?;
        let raised = self.shifted(Shift::Left, word, count - low);
        Some(self.shifted(Shift::RightSigned, raised, count))
    }

    fn shifted(&mut self, shift: Shift, value: Reg, count: u8) -> Reg {
        if count == 0 { value } else { self.pure(Op::ShiftBy(shift, count), &[value]) }
    }

    /// Where the field first lay, if that is more than the one step away that it takes to move it.
    fn origin(&self, field: Field) -> Option<Field> {
        std::iter::successors(Some(field), |&field| self.before(field)).take(MAX_STEPS + 1).skip(2).last()
    }

    /// The same bits in the operand of the instruction that made the word, if that only moved them.
    fn before(&self, Field { word, low, width }: Field) -> Option<Field> {
        let inst = self.definition(word)?;
        let low = match inst.op {
            Op::ShiftBy(Shift::Left, count) => low.checked_sub(count)?,
            Op::ShiftBy(Shift::Right | Shift::RightSigned, count) if low + count + width <= 32 => low + count,
            Op::Logic(LogicOp::And, Class::Vector) => {
                let kept = (self.known_fill(inst.args[1])? >> low).trailing_ones();
                (kept >= width.into()).then_some(low)?
            }
            _ => return None,
        };
        Some(Field { word: inst.args[0], low, width })
    }
}
