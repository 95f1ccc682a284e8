//! Numbers as scripts write them.

use spirkit_data::{Number, ScalarExt};
use spirkit_ir::{Scalar, ScalarKind};

use crate::word::{Parsed, Word};

/// The type in which a value is expected. A half is too coarse to be the middle of a tolerance.
pub fn widened(scalar: Scalar) -> Scalar {
    if scalar.kind == ScalarKind::Float { Scalar { bits: scalar.bits.max(32), ..scalar } } else { scalar }
}

/// Amber cuts a half's last bits off instead of rounding, and the tolerances in its scripts count on that.
pub fn float_bits(scalar: Scalar, value: f64) -> u64 {
    let bits = scalar.round(value);
    let nearest = Number::from_bits(scalar, bits).to_f64().abs();
    bits - u64::from(scalar.bits == 16 && nearest.is_finite() && nearest > f64::from(value as f32).abs())
}

/// The bits of a value. Scripts write `-1` for an unsigned type and `4294967295` for a signed one, so either reading
/// may fit.
pub fn parse_value(word: Word<'_>, scalar: Scalar) -> Parsed<u64> {
    let number: Number = word.number()?;
    let other_kind = match scalar.kind {
        ScalarKind::Float => return Ok(float_bits(scalar, number.to_f64())),
        ScalarKind::Signed => ScalarKind::Unsigned,
        _ => ScalarKind::Signed,
    };
    let other_reading = number.to_bits(Scalar { kind: other_kind, ..scalar });
    other_reading.or_else(|_| number.to_bits(scalar)).map_err(|message| word.error(message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_are_cut_towards_zero() {
        let bits = |value| float_bits(Scalar { kind: ScalarKind::Float, bits: 16 }, value);
        assert_eq!([1.0, 1.0009, -1.0009, 1.001, 1e9].map(bits), [0x3c00, 0x3c00, 0xbc00, 0x3c01, 0x7c00]);
    }
}
