//! Numbers between text and a shader's scalar types.

use std::fmt::{self, Write};

use half::f16;
use spirkit_ir::{Scalar, ScalarKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
    /// Written in hexadecimal, so that `0xffffffff` also suits a signed type.
    Hex(u64),
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
            return u64::from_str_radix(digits, 16).ok().map(Self::Hex);
        }
        if let Some(truth) = ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)) {
            return Some(Self::Integer(truth as i128));
        }
        match text.parse() {
            Ok(0) if text.starts_with('-') => Some(Self::Float(-0.0)),
            Ok(integer) => Some(Self::Integer(integer)),
            // Digits that overflow are a mistake, unlike `inf`.
            Err(_) => text
                .parse()
                .ok()
                .filter(|x: &f64| x.is_finite() || !text.ends_with(|c: char| c.is_ascii_digit()))
                .map(Self::Float),
        }
    }

    pub fn from_json(json: &serde_json::Value) -> Option<Self> {
        match json {
            serde_json::Value::Bool(truth) => Some(Self::Integer(i128::from(*truth))),
            serde_json::Value::Number(number) => {
                number.as_i128().map(Self::Integer).or_else(|| number.as_f64().map(Self::Float))
            }
            serde_json::Value::String(text) => Self::parse(text),
            _ => None,
        }
    }

    #[inline]
    pub fn from_bits(scalar: Scalar, bits: u64) -> Self {
        let spare = 64 - u32::from(scalar.bits);
        match (scalar.kind, scalar.bits) {
            (ScalarKind::Float, 16) => Self::Float(f16::from_bits(bits as u16).to_f64()),
            (ScalarKind::Float, 32) => Self::Float(f32::from_bits(bits as u32).into()),
            (ScalarKind::Float, _) => Self::Float(f64::from_bits(bits)),
            (ScalarKind::Signed, _) => Self::Integer((((bits << spare) as i64) >> spare).into()),
            (ScalarKind::Unsigned, _) => Self::Integer(bits.into()),
            (ScalarKind::Bool, _) => Self::Integer((bits != 0).into()),
        }
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
            Self::Hex(bits) => bits as f64,
        }
    }

    /// Floats are rounded; anything else that would change the value is an error.
    #[inline]
    pub fn to_bits(self, scalar: Scalar) -> Result<u64, String> {
        let misfit = || format!("{self} does not fit in {}", scalar.name());
        if scalar.kind == ScalarKind::Float {
            if matches!(self, Self::Hex(_)) {
                return Err(format!(
                    "{self} could be a number or the bits of an {}; write it in decimal",
                    scalar.name()
                ));
            }
            let bits = scalar.round(self.to_f64());
            let overflowed = self.to_f64().is_finite() && Self::from_bits(scalar, bits).to_f64().is_infinite();
            return if overflowed { Err(misfit()) } else { Ok(bits) };
        }
        let integer = match self {
            Self::Hex(bits) => return if bits <= scalar.mask() { Ok(bits) } else { Err(misfit()) },
            Self::Integer(integer) => integer,
            Self::Float(float) if float.fract() == 0.0 => float as i128,
            Self::Float(_) => return Err(format!("{self} is not a whole number, as {} needs", scalar.name())),
        };
        let bits = integer as u64 & scalar.mask();
        if Self::from_bits(scalar, bits) == Self::Integer(integer) { Ok(bits) } else { Err(misfit()) }
    }

    /// Whether rounding to the float `bits` made an integer another one, or a small number zero.
    #[inline]
    pub(crate) fn is_spoilt_as(self, scalar: Scalar, bits: u64) -> bool {
        match (self, Self::from_bits(scalar, bits)) {
            (Self::Integer(integer), Self::Float(rounded)) => rounded as i128 != integer,
            (Self::Float(float), Self::Float(rounded)) => rounded == 0.0 && float != 0.0,
            _ => false,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write!(f, "{float:?}"),
            Self::Hex(bits) => write!(f, "{bits:#x}"),
        }
    }
}

/// A scalar type as data files and messages need it.
pub trait ScalarExt: Copy {
    /// As WGSL spells it.
    fn name(self) -> String;
    /// In memory, where a bool takes four bytes.
    fn size(self) -> usize;
    fn mask(self) -> u64;
    /// The bits of the nearest value of this float type.
    fn round(self, float: f64) -> u64;
    fn load(self, bytes: &[u8], offset: u64) -> u64;
    fn store(self, bytes: &mut [u8], offset: u64, bits: u64);
    /// The shortest text that reads back as the same value.
    fn show(self, bits: u64) -> String {
        let mut text = String::new();
        self.write(bits, &mut text);
        text
    }
    /// Appends what [`show`](Self::show) gives.
    fn write(self, bits: u64, out: &mut String);
}

impl ScalarExt for Scalar {
    fn name(self) -> String {
        match self.kind {
            ScalarKind::Bool => "bool".into(),
            ScalarKind::Signed => format!("i{}", self.bits),
            ScalarKind::Unsigned => format!("u{}", self.bits),
            ScalarKind::Float => format!("f{}", self.bits),
        }
    }

    #[inline]
    fn size(self) -> usize {
        if self.kind == ScalarKind::Bool { 4 } else { usize::from(self.bits / 8) }
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    #[inline]
    fn round(self, float: f64) -> u64 {
        match self.bits {
            16 => f16::from_f32(round_to_odd(float)).to_bits().into(),
            32 => (float as f32).to_bits().into(),
            _ => float.to_bits(),
        }
    }

    #[inline]
    fn load(self, bytes: &[u8], offset: u64) -> u64 {
        match bytes[offset as usize..][..self.size()] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref others => others.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        }
    }

    fn store(self, bytes: &mut [u8], offset: u64, bits: u64) {
        bytes[offset as usize..][..self.size()].copy_from_slice(&bits.to_le_bytes()[..self.size()]);
    }

    fn write(self, bits: u64, out: &mut String) {
        _ = match Number::from_bits(self, bits) {
            _ if self.kind == ScalarKind::Bool => write!(out, "{}", bits != 0),
            Number::Float(float) if self.bits == 16 => {
                let mut rounded = (0..5).filter_map(|digits| format!("{float:.digits$e}").parse().ok());
                write!(out, "{:?}", rounded.find(|&short| self.round(short) == bits).unwrap_or(float))
            }
            Number::Float(float) if self.bits == 32 => write!(out, "{:?}", float as f32),
            number => write!(out, "{number}"),
        };
    }
}

/// Keeps in the last bit whether anything was lost, so that rounding again gives the once-rounded result.
fn round_to_odd(float: f64) -> f32 {
    let near = float as f32;
    if f64::from(near) == float || !near.is_finite() {
        return near;
    }
    let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > float.abs());
    f32::from_bits(toward_zero | 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const F16: Scalar = Scalar { kind: ScalarKind::Float, bits: 16 };

    fn bits(text: &str, scalar: Scalar) -> Result<u64, String> {
        Number::parse(text).unwrap().to_bits(scalar)
    }

    #[test]
    fn values_that_would_change_are_refused() {
        assert_eq!(bits("-1", Scalar::I32), Ok(0xffff_ffff));
        assert_eq!(bits("0xffffffff", Scalar::I32), Ok(0xffff_ffff));
        assert_eq!(bits("3e2", Scalar::U32), Ok(300));
        assert_eq!(bits("18446744073709551615", Scalar::U64), Ok(u64::MAX));
        assert_eq!(bits("-1", Scalar::U32).unwrap_err(), "-1 does not fit in u32");
        assert_eq!(bits("2.5", Scalar::I32).unwrap_err(), "2.5 is not a whole number, as i32 needs");
        assert_eq!(bits("70000", F16).unwrap_err(), "70000 does not fit in f16");
        assert!(bits("inf", Scalar::U32).is_err());
        assert_eq!(Number::parse("1e999"), None);
    }

    #[test]
    fn halves_are_rounded_once() {
        let just_above_a_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(F16.round(just_above_a_tie), 0x3c01);
    }

    #[test]
    fn every_half_is_shown_so_that_it_reads_back() {
        assert_eq!(F16.show(F16.round(0.1)), "0.1");
        for half in (0..=0x7c00).step_by(7).chain([0x8000]) {
            assert_eq!(bits(&F16.show(half), F16), Ok(half));
        }
    }
}
