//! One word of a script, and what it may stand for.

use spirkit_data::Number;
use spirkit_spirv::{Diagnostic, Span};

pub type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub span: Span,
}

impl Word<'_> {
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.span)
    }

    pub fn is_not(self, wanted: &str) -> Diagnostic {
        let shown = &self.text[..self.text.floor_char_boundary(60)];
        self.error(format!("expected {wanted}, found `{shown}`"))
    }

    pub fn number(self) -> Parsed<Number> {
        match Number::parse(self.text) {
            Some(number) => Ok(number),
            None if self.text.contains(',') => {
                Err(self.is_not("a number").with_help("separate numbers with spaces, and write a decimal point"))
            }
            None => Err(self.is_not("a number")),
        }
    }

    pub fn integer<T: TryFrom<i128>>(self, what: &str) -> Parsed<T> {
        let integer = match Number::parse(self.text) {
            Some(Number::Integer(integer)) => Some(integer),
            Some(Number::Hex(bits)) => Some(bits.into()),
            _ => None,
        };
        integer.and_then(|integer| T::try_from(integer).ok()).ok_or_else(|| self.is_not(what))
    }

    /// The value in the row that it names.
    pub fn choice<T: Copy>(self, rows: &[(&str, T)]) -> Parsed<T> {
        rows.iter().find(|row| row.0 == self.text).map(|row| row.1).ok_or_else(|| {
            let names: Vec<_> = rows.iter().map(|row| format!("`{}`", row.0)).collect();
            self.is_not(&format!("one of {}", names.join(", ")))
        })
    }
}
