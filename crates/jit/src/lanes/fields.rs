//! Takes a field of bits straight from the word that it first lay in.
//!
//! Narrow types are words in the kernel, so unpacking one masks, shifts and extends at each width on the way. The second
//! signed byte of a word arrives as `((x << 16 >> 16) >> 8 & 255) << 24 >> 24`, and is `x << 16 >> 24`.

use super::{Builder, Class, Conversion, FloatOp, LogicOp, Op, Reg, Shift, Width};

/// Chains are short, and a limit keeps long ones from costing their square.
const MAX_STEPS: usize = 6;

const MANTISSA_BITS: u8 = 23;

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

    /// A field as a float, plus or minus a constant, as quantised weights are read.
    ///
    /// The field stays where it is, and becomes the mantissa of a power of two whose unit is the field's lowest bit.
    /// That power then goes with the constant. So `float(x >> 4 & 15) - 8` is `(x & 0xf0 | bits(2^19)) - (2^19 + 8)`.
    pub(super) fn biased_field(&mut self, op: FloatOp, float: Reg, constant: Reg) -> Option<Reg> {
        let constant = f32::from_bits(self.known_fill(constant)?);
        let [integer, ..] = self.operands_of(float, Op::Convert(Conversion::IntToFloat))?;
        let Field { mut word, mut low, width } = self.as_field(integer)?;
        let halved = if low + width > MANTISSA_BITS { low.checked_sub(16)? } else { low };
        let power = (1u32 << (MANTISSA_BITS - halved)) as f32;
        let subtrahend = if op == FloatOp::Sub { constant } else { -constant };
        let bias = power + subtrahend;
        let is_exact = f64::from(bias) - f64::from(power) == f64::from(subtrahend);
        if !is_exact || !bias.is_finite() {
            return None;
        }
        (word, low) = (self.shifted(Shift::Right, word, low - halved), halved);
        let [mask, power, bias] =
            [((1 << width) - 1) << low, power.to_bits(), bias.to_bits()].map(|it| self.filled(it));
        let field = self.logic(LogicOp::And, word, mask);
        let raised = self.logic(LogicOp::Or, field, power);
        Some(self.pure(Op::Float(FloatOp::Sub, Width::W32), &[raised, bias]))
    }

    /// The field that is all there is to `value`, in the word that it first lay in.
    fn as_field(&self, value: Reg) -> Option<Field> {
        let low_bits = |value| {
            let bits = self.known_fill(self.operands_of(value, Op::Logic(LogicOp::And, Class::Vector))?[1])?;
            bits.wrapping_add(1).is_power_of_two().then_some(bits.count_ones() as u8)
        };
        let inst = self.definition(value)?;
        let width = match inst.op {
            Op::ShiftBy(Shift::Right, count) => low_bits(inst.args[0]).unwrap_or(32).checked_sub(count)?,
            _ => low_bits(value)?,
        };
        let steps = std::iter::successors(Some(Field { word: value, low: 0, width }), |&field| self.before(field));
        steps.take(MAX_STEPS + 1).last().filter(|field| field.width > 0 && field.low > 0)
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
