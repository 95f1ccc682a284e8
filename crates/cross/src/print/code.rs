//! The text of an expression, with how tightly it binds.
//!
//! Parentheses follow WGSL, the strictest target, in all of them: bitwise operators and shifts never rely on
//! precedence, nor does `&&` within `||`. That is also how people write them.

use std::borrow::Cow;
use std::fmt;

use crate::spelling::Operator;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    #[default]
    Primary,
    Unary,
    Product,
    Sum,
    Comparison,
    Shift,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Loose,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Code {
    pub text: String,
    pub precedence: Precedence,
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl<T: Into<String>> From<T> for Code {
    /// A name, a call or a literal.
    fn from(text: T) -> Self {
        let text = text.into();
        Self { precedence: if text.starts_with('-') { Precedence::Unary } else { Precedence::Primary }, text }
    }
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        self.row().0
    }

    fn row(self) -> (&'static str, Precedence) {
        match self {
            Self::Multiply => ("*", Precedence::Product),
            Self::Divide => ("/", Precedence::Product),
            Self::Remainder => ("%", Precedence::Product),
            Self::Add => ("+", Precedence::Sum),
            Self::Subtract => ("-", Precedence::Sum),
            Self::Equal => ("==", Precedence::Comparison),
            Self::NotEqual => ("!=", Precedence::Comparison),
            Self::Less => ("<", Precedence::Comparison),
            Self::LessOrEqual => ("<=", Precedence::Comparison),
            Self::Greater => (">", Precedence::Comparison),
            Self::GreaterOrEqual => (">=", Precedence::Comparison),
            Self::ShiftLeft => ("<<", Precedence::Shift),
            Self::ShiftRight => (">>", Precedence::Shift),
            Self::BitAnd => ("&", Precedence::BitAnd),
            Self::BitXor => ("^", Precedence::BitXor),
            Self::BitOr => ("|", Precedence::BitOr),
            Self::And => ("&&", Precedence::And),
            Self::Or => ("||", Precedence::Or),
        }
    }
}

impl Precedence {
    /// Whether an operand of this operator can do without parentheses.
    fn admits(self, operand: Precedence, is_left: bool) -> bool {
        match self {
            Self::Product | Self::Sum => operand < self || operand == self && is_left,
            Self::Comparison => operand < self,
            Self::BitAnd | Self::BitXor | Self::BitOr => operand <= Self::Unary || operand == self && is_left,
            Self::And | Self::Or => operand <= Self::Comparison || operand == self,
            _ => operand <= Self::Unary,
        }
    }
}

/// As `concat`, which takes twice as long over a few short pieces. Nearly all text goes through here.
#[inline]
pub fn joined<const N: usize>(pieces: [&str; N]) -> String {
    let mut text = String::with_capacity(pieces.iter().map(|piece| piece.len()).sum());
    pieces.into_iter().for_each(|piece| text.push_str(piece));
    text
}

impl Code {
    pub fn new(text: impl Into<String>, precedence: Precedence) -> Self {
        Self { text: text.into(), precedence }
    }

    fn enclosed_unless(&self, is_safe: bool) -> Cow<'_, str> {
        if is_safe { Cow::from(&self.text) } else { joined(["(", &self.text, ")"]).into() }
    }

    /// As the operand of a prefix or a postfix operator.
    pub fn tight(&self) -> Cow<'_, str> {
        self.enclosed_unless(self.precedence == Precedence::Primary)
    }

    pub fn suffixed(&self, suffix: &str) -> Code {
        Code::new(joined([&self.tight(), suffix]), Precedence::Primary)
    }

    pub fn member(&self, name: &str) -> Code {
        Code::new(joined([&self.tight(), ".", name]), Precedence::Primary)
    }

    pub fn subscript(&self, index: &Code) -> Code {
        Code::new(joined([&self.tight(), "[", &index.text, "]"]), Precedence::Primary)
    }

    pub fn prefixed(&self, prefix: &str) -> Code {
        Code::new(joined([prefix, &self.tight()]), Precedence::Unary)
    }

    pub fn binary(&self, operator: Operator, right: &Code) -> Code {
        let (operator, precedence) = operator.row();
        let left = self.enclosed_unless(precedence.admits(self.precedence, true));
        let right = right.enclosed_unless(precedence.admits(right.precedence, false));
        Code::new(joined([&left, " ", operator, " ", &right]), precedence)
    }

    pub fn conditional(&self, then: &Code, otherwise: &Code) -> Code {
        let [condition, then, otherwise] =
            [self, then, otherwise].map(|it| it.enclosed_unless(it.precedence < Precedence::And));
        Code::new(joined([&condition, " ? ", &then, " : ", &otherwise]), Precedence::Loose)
    }

    /// As an argument that others follow. WGSL would take `a < b, c > d` for a template.
    pub fn argument(&self) -> Cow<'_, str> {
        self.enclosed_unless(self.precedence < Precedence::Comparison || !self.text.contains(" < "))
    }

    pub fn call(function: impl AsRef<str>, args: &[Code]) -> Code {
        enclosed_list(function.as_ref(), ['(', ')'], args)
    }

    /// Parts in braces, after the name of their type if there is one.
    pub fn braced(ty: &str, parts: &[Code]) -> Code {
        enclosed_list(ty, ['{', '}'], parts)
    }

    /// The pointer, if this is a `*` before one.
    pub fn dereferenced(&self) -> Option<Code> {
        if self.precedence != Precedence::Unary {
            return None;
        }
        let pointer = self.text.strip_prefix('*')?;
        Some(Code::new(pointer, if pointer.starts_with('(') { Precedence::Unary } else { Precedence::Primary }))
    }

    pub fn address(&self) -> Code {
        self.dereferenced().unwrap_or_else(|| self.prefixed("&"))
    }

    pub fn swizzle(&self, components: impl IntoIterator<Item = u8>) -> Code {
        let mut text = String::with_capacity(self.text.len() + "().xyzw".len());
        text.push_str(&self.tight());
        text.push('.');
        text.extend(components.into_iter().map(|at| char::from(b"xyzw"[usize::from(at) % 4])));
        Code::new(text, Precedence::Primary)
    }
}

fn enclosed_list(head: &str, [open, close]: [char; 2], items: &[Code]) -> Code {
    let mut text = String::with_capacity(items.iter().fold(head.len() + 2, |sum, item| sum + item.text.len() + 2));
    text.push_str(head);
    text.push(open);
    if let [others @ .., last] = items {
        for item in others {
            text.push_str(&item.argument());
            text.push_str(", ");
        }
        text.push_str(&last.text);
    }
    text.push(close);
    text.into()
}
