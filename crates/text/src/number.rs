//! Numeric literals of a given type.

use spirkit_spirv::NumberType;

use crate::float::Format;

pub const U32: NumberType = NumberType::Int { width: 32, signed: false };
pub const I32: NumberType = NumberType::Int { width: 32, signed: true };
pub const F32: NumberType = NumberType::Float { width: 32, encoding: None };

/// A number in C's notation: decimal, `0x` hexadecimal, or octal with a leading zero.
#[inline]
fn parse_unsigned(text: &[u8]) -> Option<u64> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => parse_digits(digits, 16),
        [b'0', _, ..] => parse_digits(text, 8),
        _ => parse_digits(text, 10),
    }
}

#[inline]
pub fn parse_digits(digits: &[u8], radix: u32) -> Option<u64> {
    let add = |sum: u64, &digit| sum.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into());
    if digits.is_empty() { None } else { digits.iter().try_fold(0, add) }
}

#[inline]
pub fn parse_word(text: &[u8]) -> Option<u32> {
    // Most ids are such, and nine digits cannot overflow.
    if let [b'1'..=b'9', ..] = text
        && text.len() <= 9
    {
        return text
            .iter()
            .try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| 10 * sum + u32::from(digit - b'0')));
    }
    parse_unsigned(text)?.try_into().ok()
}

/// The bits of a literal, sign-extended if its type is signed.
pub fn parse(text: &[u8], ty: NumberType) -> Option<u64> {
    match ty {
        NumberType::Float { width, encoding } => Format::of(width, encoding)?.parse(std::str::from_utf8(text).ok()?),
        NumberType::Int { width: 65.., .. } => None,
        NumberType::Int { width, signed } => {
            let magnitude =
                i128::from(parse_unsigned(text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text))?);
            let (whole, half) = (1 << width, 1 << width >> 1);
            let value = match text {
                [b'-', ..] if signed && magnitude <= half => -magnitude,
                [b'-', ..] => return None,
                _ if magnitude < if signed { half } else { whole } => magnitude,
                // In hexadecimal a signed number may be given as its bits.
                [b'0', b'x' | b'X', ..] if magnitude < whole => magnitude - whole,
                _ => return None,
            };
            Some(value as u64)
        }
    }
}

/// Such as "a 16-bit signed integer".
pub fn describe(ty: NumberType) -> String {
    let article = if ty.width() == 8 { "an" } else { "a" };
    match ty {
        NumberType::Int { width, signed: true } => format!("{article} {width}-bit signed integer"),
        NumberType::Int { width, signed: false } => format!("{article} {width}-bit unsigned integer"),
        NumberType::Float { width, encoding: None } => format!("{article} {width}-bit float"),
        NumberType::Float { width, encoding: Some(encoding) } => format!("{article} {width}-bit {encoding} float"),
    }
}

/// Writes a literal, or returns false if its type has no notation.
pub fn write(out: &mut Vec<u8>, words: &[u32], ty: NumberType) -> bool {
    let (unsigned, signed) = match *words {
        [word] => (u64::from(word), i64::from(word as i32)),
        [low, high] => (u64::from(high) << 32 | u64::from(low), i64::from(high) << 32 | i64::from(low)),
        _ => return false,
    };
    match ty {
        NumberType::Int { signed: true, .. } if signed < 0 => {
            out.push(b'-');
            write_unsigned(out, signed.unsigned_abs());
        }
        NumberType::Int { .. } => write_unsigned(out, unsigned),
        NumberType::Float { width, encoding } => match Format::of(width, encoding) {
            Some(format) => format.write(out, unsigned),
            None => return false,
        },
    }
    true
}

/// Writes a number in decimal, several times faster than `write!`.
#[inline(always)]
pub fn write_unsigned(out: &mut Vec<u8>, value: u64) {
    if value >= 100_000_000 {
        return write_large(out, value);
    }
    // Eight digits side by side, the first in the lowest byte: halved into fours, then into pairs, then into ones.
    // Each division is a product and a shift, which is exact for numbers this small.
    let fours = (value / 10_000) | (value % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | (pairs - 10 * tens) << 8;
    let leading_zeros = (digits.trailing_zeros() / 8).min(7);
    let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * leading_zeros);
    push_start(out, &text.to_le_bytes(), 8 - leading_zeros as usize);
}

#[cold]
fn write_large(out: &mut Vec<u8>, value: u64) {
    out.extend_from_slice(value.to_string().as_bytes());
}

/// Appends the first `len` of `bytes`. Copying a fixed amount is a move or two, where a variable one is a call.
#[inline]
pub fn push_start<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

/// The same where `len` is mostly small, and `bytes` mostly go on past it.
#[inline]
pub fn push_short(out: &mut Vec<u8>, bytes: &[u8], len: usize) {
    match bytes.first_chunk::<32>() {
        Some(ahead) if len <= ahead.len() => push_start(out, ahead, len),
        _ => out.extend_from_slice(&bytes[..len]),
    }
}

#[inline]
pub fn decimal_len(value: u64) -> usize {
    value.checked_ilog10().unwrap_or(0) as usize + 1
}

#[cfg(test)]
mod tests {
    #[test]
    fn decimals_are_those_of_the_standard_library() {
        let near_powers = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        for value in (0..100_000_000).step_by(997).chain(0..10_000).chain(near_powers) {
            let mut text = b"%".to_vec();
            super::write_unsigned(&mut text, value);
            assert_eq!(text, format!("%{value}").as_bytes());
        }
    }
}
