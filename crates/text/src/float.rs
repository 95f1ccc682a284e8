//! Floating-point literals of every width, with the rounding and spelling of SPIRV-Tools.

use std::io::Write;

use spirkit_spirv::FPEncoding;

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    pub const F32: Self = Self { exponent_bits: 8, fraction_bits: 23 };
    pub const F64: Self = Self { exponent_bits: 11, fraction_bits: 52 };
    const F16: Self = Self { exponent_bits: 5, fraction_bits: 10 };
    const BF16: Self = Self { exponent_bits: 8, fraction_bits: 7 };
    const E4M3: Self = Self { exponent_bits: 4, fraction_bits: 3 };
    const E5M2: Self = Self { exponent_bits: 5, fraction_bits: 2 };

    pub fn of(width: u32, encoding: Option<FPEncoding>) -> Option<Self> {
        match (width, encoding) {
            (16, None) => Some(Self::F16),
            (32, None) => Some(Self::F32),
            (64, None) => Some(Self::F64),
            (16, Some(FPEncoding::BFloat16KHR)) => Some(Self::BF16),
            (8, Some(FPEncoding::Float8E4M3EXT)) => Some(Self::E4M3),
            (8, Some(FPEncoding::Float8E5M2EXT)) => Some(Self::E5M2),
            _ => None,
        }
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn top_exponent(self) -> u64 {
        (1 << self.exponent_bits) - 1
    }

    fn fraction_mask(self) -> u64 {
        (1 << self.fraction_bits) - 1
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The bits of a decimal or hexadecimal literal.
    pub fn parse(self, text: &str) -> Option<u64> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let magnitude = match unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) {
            Some(digits) => self.parse_hexadecimal(digits)?,
            None if unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') => self.parse_decimal(unsigned)?,
            None => return None,
        };
        Some(if text.starts_with('-') { magnitude | self.sign_bit() } else { magnitude })
    }

    /// Rounds to nearest for 32 and 64 bits; narrower formats go through `f32`, then towards zero.
    fn parse_decimal(self, text: &str) -> Option<u64> {
        if self == Self::F64 {
            return text.parse().ok().filter(|value: &f64| value.is_finite()).map(f64::to_bits);
        }
        let value = text.parse().ok().filter(|value: &f32| value.is_finite())?;
        let (significand, exponent) = Self::F32.decompose(value.to_bits().into());
        let bits = self.truncate(significand, exponent);
        // E4M3 has no infinities, and uses its top exponent for numbers.
        let fits = if self == Self::E4M3 { value <= 448.0 } else { bits >> self.fraction_bits < self.top_exponent() };
        fits.then_some(bits)
    }

    fn parse_hexadecimal(self, text: &str) -> Option<u64> {
        let (digits, power) = text.split_once('p')?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let mut exponent = i64::from(power.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
        let mut significand = 0u64;
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = u64::from(digit.to_digit(16)?);
            match significand >> 60 {
                0 => significand = significand << 4 | digit,
                _ => exponent += 4,
            }
        }
        Some(self.truncate(significand, exponent))
    }

    /// `significand * 2^exponent`, rounded towards zero. The top exponent counts as an ordinary one, which is how
    /// assembly spells infinities and NaNs; beyond it lies infinity.
    fn truncate(self, significand: u64, exponent: i64) -> u64 {
        let Some(leading) = significand.checked_ilog2() else { return 0 };
        let biased = exponent + i64::from(leading) + self.bias();
        if biased > self.top_exponent() as i64 {
            return self.top_exponent() << self.fraction_bits;
        }
        let aligned = significand << (63 - leading) >> (63 - self.fraction_bits);
        if biased > 0 {
            (biased as u64) << self.fraction_bits | aligned & self.fraction_mask()
        } else {
            aligned >> (1 - biased).min(63)
        }
    }

    /// The magnitude as `significand * 2^exponent`.
    fn decompose(self, bits: u64) -> (u64, i64) {
        let biased = bits >> self.fraction_bits & self.top_exponent();
        let implicit = if biased == 0 { 0 } else { 1 << self.fraction_bits };
        (bits & self.fraction_mask() | implicit, biased.max(1) as i64 - self.bias() - i64::from(self.fraction_bits))
    }

    /// Writes a literal that reads back as `bits`: decimal for zero and normal 32- and 64-bit values.
    pub fn write(self, out: &mut Vec<u8>, bits: u64) {
        if bits & self.sign_bit() != 0 {
            out.push(b'-');
        }
        let magnitude = bits & (self.sign_bit() - 1);
        let is_plain = magnitude == 0 || (1..self.top_exponent()).contains(&(magnitude >> self.fraction_bits));
        match self {
            Self::F32 if is_plain => write_decimal(out, f32::from_bits(magnitude as u32).into(), 9),
            Self::F64 if is_plain => write_decimal(out, f64::from_bits(magnitude), 17),
            _ => self.write_hexadecimal(out, magnitude),
        }
    }

    fn write_hexadecimal(self, out: &mut Vec<u8>, magnitude: u64) {
        let (significand, exponent) = self.decompose(magnitude);
        let Some(leading) = significand.checked_ilog2() else { return out.extend(b"0x0p+0") };
        let fraction = format!(".{:016x}", significand << (63 - leading) << 1);
        _ = write!(out, "0x1{}p{:+}", fraction.trim_end_matches(['0', '.']), exponent + i64::from(leading));
    }
}

/// C's `%.*g`, for a value that is not negative.
fn write_decimal(out: &mut Vec<u8>, value: f64, precision: usize) {
    if value < 1e9 && value.fract() == 0.0 {
        return out.extend((value as u64).to_string().bytes());
    }
    let scientific = format!("{value:.*e}", precision - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let (first, rest) = (&mantissa[..1], mantissa[2..].trim_end_matches('0'));
    let point = |fraction: &str| if fraction.is_empty() { "" } else { "." };
    _ = match usize::try_from(exponent) {
        Ok(places) if places < precision => {
            let (whole, fraction) = rest.split_at(places.min(rest.len()));
            write!(out, "{first}{whole:0<places$}{}{fraction}", point(fraction))
        }
        Err(_) if exponent >= -4 => write!(out, "0.{}{first}{rest}", &"000"[..(-exponent - 1) as usize]),
        _ => write!(out, "{first}{}{rest}e{exponent:+03}", point(rest)),
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: Format, bits: u64) -> String {
        let mut out = Vec::new();
        format.write(&mut out, bits);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn every_narrow_value_reads_back() {
        for (format, count) in
            [(Format::F16, 1 << 16), (Format::BF16, 1 << 16), (Format::E4M3, 256), (Format::E5M2, 256)]
        {
            for bits in 0..count {
                assert_eq!(format.parse(&written(format, bits)), Some(bits), "{format:?} {bits:#x}");
            }
        }
    }

    #[test]
    fn spelling_follows_c() {
        let cases =
            [(0.1, "0.100000001"), (1e20, "1.00000002e+20"), (-0.0, "-0"), (2.5e-4, "0.000250000012"), (1e9, "1e+09")];
        for (value, text) in cases {
            assert_eq!(written(Format::F32, f32::to_bits(value).into()), text);
        }
        assert_eq!(written(Format::F32, 0x7fc0_0000), "0x1.8p+128");
        assert_eq!(written(Format::F64, 1e10f64.to_bits()), "10000000000");
        assert_eq!(written(Format::F64, 1), "0x1p-1074");
    }

    #[test]
    fn narrow_formats_round_towards_zero_and_refuse_overflow() {
        assert_eq!(Format::F16.parse("0.3"), Some(0x34cc));
        assert_eq!(Format::F16.parse("65520"), Some(0x7bff));
        assert_eq!(Format::F16.parse("65536"), None);
        assert_eq!(Format::E4M3.parse("448"), Some(0x7e));
        assert_eq!(Format::E4M3.parse("470"), None);
        assert_eq!(Format::F32.parse("0x1.000003p0"), Some(0x3f80_0001));
        assert_eq!(Format::F32.parse("inf"), None);
    }
}
