//! The text of a `debugPrintf`.

use spirkit_ir::scalar::{float_value, sign_extend};
use spirkit_ir::{Scalar, ScalarKind};

/// A format string cannot make one value longer than this.
const MAX_WIDTH: usize = 255;

/// Formats as C's `printf`, with `%v3f` for a vector. `values` are the arguments' scalars, as zero-extended bits.
///
/// A conversion that is unknown, or has no value left, stays in the text as it was written.
pub fn format_print(format: &str, mut values: &[(Scalar, u64)]) -> String {
    let mut text = String::new();
    let mut rest = format;
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        match Conversion::parse(after) {
            Some((conversion, after)) if conversion.components <= values.len() => {
                let (taken, left) = values.split_at(conversion.components);
                let components: Vec<_> = taken.iter().map(|&(scalar, bits)| conversion.format(scalar, bits)).collect();
                text += &components.join(", ");
                (values, rest) = (left, after);
            }
            _ => {
                text.push('%');
                rest = after.strip_prefix('%').unwrap_or(after);
            }
        }
    }
    text + rest
}

struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    components: usize,
    letter: char,
}

fn take_while(text: &str, wanted: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !wanted(c)).unwrap_or(text.len()))
}

/// The number after `prefix`, if the text starts with that.
fn take_number<'a>(text: &'a str, prefix: &str) -> (Option<usize>, &'a str) {
    let Some(text) = text.strip_prefix(prefix) else { return (None, text) };
    let (digits, rest) = take_while(text, |c| c.is_ascii_digit());
    (Some(digits.parse().unwrap_or(0).min(MAX_WIDTH)), rest)
}

impl<'a> Conversion<'a> {
    fn parse(text: &'a str) -> Option<(Self, &'a str)> {
        let (flags, text) = take_while(text, |c| "-+ #0".contains(c));
        let (width, text) = take_number(text, "");
        let (precision, text) = take_number(text, ".");
        let (components, text) = take_number(text, "v");
        let (_, text) = take_while(text, |c| "lh".contains(c));
        let letter = text.chars().next().filter(|&c| "diuoxXpfFeEgGaA".contains(c))?;
        // Vulkan's layer spells a 64-bit unsigned value `%ul`, too.
        let rest = text.strip_prefix("ul").unwrap_or(&text[1..]);
        Some((Self { flags, width: width?, precision, components: components.unwrap_or(1), letter }, rest))
    }

    fn format(&self, scalar: Scalar, bits: u64) -> String {
        let (prefix, digits) = match self.letter.to_ascii_lowercase() {
            'f' | 'e' | 'g' | 'a' => self.float(as_float(scalar, bits)),
            _ => self.integer(scalar, bits),
        };
        let width = self.width.saturating_sub(prefix.len());
        let text = if self.flags.contains('-') {
            format!("{prefix}{digits:<width$}")
        } else if self.flags.contains('0') {
            format!("{prefix}{digits:0>width$}")
        } else {
            format!("{:>1$}", format!("{prefix}{digits}"), self.width)
        };
        if self.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
    }

    fn sign(&self, negative: bool) -> &'static str {
        if negative { "-" } else { ["+", " "].into_iter().find(|&flag| self.flags.contains(flag)).unwrap_or("") }
    }

    fn integer(&self, scalar: Scalar, bits: u64) -> (&'static str, String) {
        let digits = self.precision.unwrap_or(1);
        let alternate = |prefix| if self.flags.contains('#') && bits != 0 { prefix } else { "" };
        match self.letter {
            'd' | 'i' => {
                let value = as_signed(scalar, bits);
                (self.sign(value < 0), format!("{:0digits$}", value.unsigned_abs()))
            }
            'u' => ("", format!("{bits:0digits$}")),
            'o' => (alternate("0"), format!("{bits:0digits$o}")),
            'p' => ("0x", format!("{bits:x}")),
            _ => (alternate("0x"), format!("{bits:0digits$x}")),
        }
    }

    fn float(&self, value: f64) -> (&'static str, String) {
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let digits = match self.letter.to_ascii_lowercase() {
            _ if !value.is_finite() => magnitude.to_string().to_ascii_lowercase(),
            'f' => format!("{magnitude:.precision$}"),
            'e' => {
                let (mantissa, exponent) = scientific(magnitude, precision);
                format!("{mantissa}e{exponent:+03}")
            }
            'g' => shortest(magnitude, precision.max(1)),
            _ => hexadecimal(magnitude),
        };
        (self.sign(value.is_sign_negative() && !value.is_nan()), digits)
    }
}

fn as_signed(scalar: Scalar, bits: u64) -> i64 {
    if scalar.kind == ScalarKind::Bool { bits as i64 } else { sign_extend(scalar.num(), bits) }
}

fn as_float(scalar: Scalar, bits: u64) -> f64 {
    match scalar.kind {
        ScalarKind::Float => float_value(scalar.num(), bits),
        ScalarKind::Signed => as_signed(scalar, bits) as f64,
        ScalarKind::Unsigned | ScalarKind::Bool => bits as f64,
    }
}

fn scientific(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
}

/// `%g`.
fn shortest(value: f64, significant: usize) -> String {
    let (mantissa, exponent) = scientific(value, significant - 1);
    if (-4..significant as i32).contains(&exponent) {
        let decimals = (significant as i32 - 1 - exponent) as usize;
        without_trailing_zeros(&format!("{value:.decimals$}")).to_owned()
    } else {
        format!("{}e{exponent:+03}", without_trailing_zeros(&mantissa))
    }
}

/// `%a`.
fn hexadecimal(value: f64) -> String {
    let biased = (value.to_bits() >> 52) as i32;
    let fraction = value.to_bits() & ((1 << 52) - 1);
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    format!("0x{}p{exponent:+}", without_trailing_zeros(&format!("{}.{fraction:013x}", biased.min(1))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn float(value: f32) -> (Scalar, u64) {
        (Scalar::F32, value.to_bits().into())
    }

    #[test]
    fn formats_as_c_does() {
        let minus_three = (Scalar::I32, 0xffff_fffd);
        assert_eq!(format_print("%d|%5i|%-4d|%04d|%u", &[minus_three; 5]), "-3|   -3|-3  |-003|4294967293");
        assert_eq!(
            format_print("%#x %X %lu %ul", &[(Scalar::U64, 1 << 35 | 10); 4]).split(' ').collect::<Vec<_>>(),
            ["0x80000000a", "80000000A", "34359738378", "34359738378"]
        );
        assert_eq!(format_print("%f %.1e %g %a", &[float(1536.0); 4]), "1536.000000 1.5e+03 1536 0x1.8p+10");
        assert_eq!(format_print("%g %G %+f", &[float(1e-5), float(f32::NAN), float(f32::INFINITY)]), "1e-05 NAN +inf");
        assert_eq!(format_print("(%1.2v2f)", &[float(0.5), float(-2.0)]), "(0.50, -2.00)");
    }

    #[test]
    fn keeps_what_it_cannot_convert() {
        assert_eq!(format_print("100%% %s %é %d %d %", &[(Scalar::U32, 1)]), "100% %s %é 1 %d %");
    }
}
