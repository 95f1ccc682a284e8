//! The scalar operations of `OpSpecConstantOp`.
//!
//! Where SPIR-V leaves a result undefined it is the engines': a division by zero gives all ones before the sign is
//! applied, and a shift takes its count modulo the width.

use half::f16;

use crate::{Inst, NumberType, Op};

/// A scalar type. A bool is an integer of one bit.
#[derive(Clone, Copy)]
pub(super) struct Number {
    width: u32,
    is_float: bool,
}

impl Number {
    pub fn declared_by(ty: Inst<'_>) -> Option<Self> {
        match ty.number_type() {
            Some(NumberType::Int { width: width @ 1..=64, .. }) => Some(Self { width, is_float: false }),
            Some(NumberType::Float { width: width @ (16 | 32 | 64), encoding: None }) => {
                Some(Self { width, is_float: true })
            }
            None if ty.op() == Op::TypeBool => Some(Self { width: 1, is_float: false }),
            _ => None,
        }
    }

    fn float_value(self, bits: u64) -> f64 {
        match self.width {
            16 => f16::from_bits(bits as u16).into(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    fn float_bits(self, value: f64) -> u64 {
        match self.width {
            16 => f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

pub(super) fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width.clamp(1, 64))
}

/// The low `width` bits as a signed number.
pub fn sign_extended(bits: u64, width: u32) -> i64 {
    let spare = 64 - width.clamp(1, 64);
    (bits << spare) as i64 >> spare
}

/// `from` is the type of the first operand, and `to` that of the result.
pub(super) fn apply(op: Op, a: u64, b: u64, from: Number, to: Number) -> Option<u64> {
    let bits = if from.is_float { on_floats(op, a, b, from, to) } else { on_integers(op, a, b, from, to) };
    Some(bits? & mask(to.width))
}

fn on_integers(op: Op, a: u64, b: u64, from: Number, to: Number) -> Option<u64> {
    let [signed_a, signed_b] = [a, b].map(|bits| sign_extended(bits, from.width));
    let count = b % u64::from(from.width);
    let remainder = if signed_b == 0 { signed_a } else { signed_a.wrapping_rem(signed_b) };
    Some(match op {
        Op::UConvert => a,
        Op::SConvert => signed_a as u64,
        Op::ConvertUToF => to.float_bits(a as f64),
        Op::ConvertSToF => to.float_bits(signed_a as f64),
        Op::SNegate => a.wrapping_neg(),
        Op::Not | Op::LogicalNot => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b).unwrap_or(u64::MAX),
        Op::UMod => a.checked_rem(b).unwrap_or(a),
        Op::SDiv if signed_b == 0 => (if signed_a < 0 { 1 } else { -1_i64 }) as u64,
        Op::SDiv => signed_a.wrapping_div(signed_b) as u64,
        Op::SMod if remainder != 0 && (remainder < 0) != (signed_b < 0) => (remainder + signed_b) as u64,
        Op::SRem | Op::SMod => remainder as u64,
        Op::ShiftLeftLogical => a << count,
        Op::ShiftRightLogical => a >> count,
        Op::ShiftRightArithmetic => (signed_a >> count) as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        _ => return None,
    })
}

/// A double has over twice the digits of the narrower floats, so computing in it and rounding again is exact.
fn on_floats(op: Op, a: u64, b: u64, from: Number, to: Number) -> Option<u64> {
    let [a, b] = [a, b].map(|bits| from.float_value(bits));
    Some(to.float_bits(match op {
        Op::ConvertFToU => return Some(a as u64),
        Op::ConvertFToS => return Some(a as i64 as u64),
        Op::FConvert => a,
        Op::QuantizeToF16 => match f64::from(f16::from_f64(a)) {
            denormal if denormal.abs() < f16::MIN_POSITIVE.into() => 0_f64.copysign(a),
            quantized => quantized,
        },
        Op::FNegate => -a,
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::FMod if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
        Op::FRem | Op::FMod => a % b,
        _ => return None,
    }))
}

/// The same bits as components of another width, the lowest first.
pub(super) fn bitcast(components: &[u64], from: Number, to: Number) -> Option<Vec<u64>> {
    let [from, to] = [from, to].map(|number| number.width as usize / 8);
    if from == 0 || to == 0 {
        return None;
    }
    let bytes: Vec<u8> = components.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(from)).collect();
    Some(bytes.chunks(to).map(|chunk| chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_may_be_wider_than_what_it_shifts() {
        let short = Number { width: 16, is_float: false };
        assert_eq!(apply(Op::ShiftLeftLogical, 3, 1 << 16, short, short), Some(3));
    }
}
