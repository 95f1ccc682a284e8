//! Whole arrays between NumPy's default types and a shader's usual ones.

use spirkit_ir::{Scalar, ScalarKind};

const I64: Scalar = Scalar { kind: ScalarKind::Signed, bits: 64 };
const F64: Scalar = Scalar { kind: ScalarKind::Float, bits: 64 };

/// `None` for other types, and if any number would change: going one at a time then tells which.
pub fn exactly(bytes: &[u8], from: Scalar, to: Scalar) -> Option<Vec<u8>> {
    match (from, to) {
        (F64, Scalar::F32) => each(bytes, |wide| {
            let wide = f64::from_le_bytes(wide);
            (f64::from(wide as f32) == wide).then_some((wide as f32).to_le_bytes())
        }),
        (I64, Scalar::F32) => each(bytes, |wide| {
            let small = i32::try_from(i64::from_le_bytes(wide)).ok()?;
            (f64::from(small as f32) == f64::from(small)).then_some((small as f32).to_le_bytes())
        }),
        (I64, Scalar::I32) => each(bytes, |wide| i32::try_from(i64::from_le_bytes(wide)).ok().map(i32::to_le_bytes)),
        (I64, Scalar::U32) => each(bytes, |wide| u32::try_from(i64::from_le_bytes(wide)).ok().map(u32::to_le_bytes)),
        (Scalar::F32, F64) => each(bytes, |it| Some(f64::from(f32::from_le_bytes(it)).to_le_bytes())),
        (Scalar::I32, I64) => each(bytes, |it| Some(i64::from(i32::from_le_bytes(it)).to_le_bytes())),
        (Scalar::U32, I64) => each(bytes, |it| Some(i64::from(u32::from_le_bytes(it)).to_le_bytes())),
        _ => None,
    }
}

fn each<const FROM: usize, const TO: usize>(
    bytes: &[u8],
    convert: impl Fn([u8; FROM]) -> Option<[u8; TO]>,
) -> Option<Vec<u8>> {
    let numbers = bytes.as_chunks().0;
    let mut converted = Vec::with_capacity(numbers.len());
    for &number in numbers {
        converted.push(convert(number)?);
    }
    Some(converted.into_flattened())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Number, ScalarExt};

    #[test]
    fn what_is_converted_keeps_its_value() {
        let integers = [0, -1, 1 << 24, (1 << 24) + 1, i32::MAX.into(), 1 << 31, 1 << 32, i64::MIN.into()];
        let numbers = integers.map(Number::Integer).into_iter().chain([0.5, 0.1, 1e300, 1e-300].map(Number::Float));
        let (scalars, mut taken) = ([F64, Scalar::F32, I64, Scalar::I32, Scalar::U32], 0);
        for (number, from) in numbers.flat_map(|number| scalars.map(|from| (number, from))) {
            let Ok(bits) = number.to_bits(from) else { continue };
            for to in scalars {
                let Some(converted) = exactly(&bits.to_le_bytes()[..from.size()], from, to) else { continue };
                let [before, after] = [Number::from_bits(from, bits), Number::from_bits(to, to.load(&converted, 0))];
                assert_eq!(before.to_f64(), after.to_f64(), "{from:?} to {to:?}");
                taken += 1;
            }
        }
        assert!(taken > 30);
    }
}
