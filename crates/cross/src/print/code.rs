//! The text of an expression, with how tightly it binds.
//!
//! Parentheses follow WGSL, the strictest target, in all of them: bitwise operators and shifts never rely on
//! precedence, nor does `&&` within `||`. That is also how people write them.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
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
    pub binding: Binding,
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
        Self { binding: if text.starts_with('-') { Binding::Unary } else { Binding::Primary }, text }
    }
}

impl Binding {
    pub fn of(operator: &str) -> Option<Self> {
        Some(match operator {
            "*" | "/" | "%" => Self::Product,
            "+" | "-" => Self::Sum,
            "==" | "!=" | "<" | "<=" | ">" | ">=" => Self::Comparison,
            "<<" | ">>" => Self::Shift,
            "&" => Self::BitAnd,
            "^" => Self::BitXor,
            "|" => Self::BitOr,
            "&&" => Self::And,
            "||" => Self::Or,
            _ => return None,
        })
    }

    /// Whether an operand of this operator can do without parentheses.
    fn admits(self, operand: Binding, is_left: bool) -> bool {
        match self {
            Self::Product | Self::Sum => operand < self || operand == self && is_left,
            Self::Comparison => operand < self,
            Self::BitAnd | Self::BitXor | Self::BitOr => operand <= Self::Unary || operand == self && is_left,
            Self::And | Self::Or => operand <= Self::Comparison || operand == self,
            _ => operand <= Self::Unary,
        }
    }
}

impl Code {
    pub fn new(text: impl Into<String>, binding: Binding) -> Self {
        Self { text: text.into(), binding }
    }

    fn enclosed_unless(&self, is_safe: bool) -> String {
        if is_safe { self.text.clone() } else { format!("({self})") }
    }

    /// As the operand of a prefix or a postfix operator.
    pub fn tight(&self) -> String {
        self.enclosed_unless(self.binding == Binding::Primary)
    }

    pub fn suffixed(&self, suffix: impl fmt::Display) -> Code {
        Code::new(format!("{}{suffix}", self.tight()), Binding::Primary)
    }

    pub fn prefixed(&self, prefix: &str) -> Code {
        Code::new(format!("{prefix}{}", self.tight()), Binding::Unary)
    }

    pub fn binary(&self, operator: &str, right: &Code) -> Code {
        let binding = Binding::of(operator).unwrap_or(Binding::Loose);
        let left = self.enclosed_unless(binding.admits(self.binding, true));
        Code::new(format!("{left} {operator} {}", right.enclosed_unless(binding.admits(right.binding, false))), binding)
    }

    pub fn conditional(&self, then: &Code, otherwise: &Code) -> Code {
        let [condition, then, otherwise] =
            [self, then, otherwise].map(|it| it.enclosed_unless(it.binding < Binding::And));
        Code::new(format!("{condition} ? {then} : {otherwise}"), Binding::Loose)
    }

    /// As an argument that others follow. WGSL would take `a < b, c > d` for a template.
    pub fn argument(&self) -> String {
        self.enclosed_unless(
            self.binding == Binding::Primary || !self.text.contains(" < ") || self.binding < Binding::Comparison,
        )
    }

    pub fn call(function: impl fmt::Display, args: &[Code]) -> Code {
        format!("{function}({})", list(args)).into()
    }

    /// The first `wanted` of a vector's `lanes`.
    pub fn first(&self, wanted: u8, lanes: u8) -> Code {
        if wanted >= lanes { self.clone() } else { self.swizzle(0..wanted) }
    }

    pub fn swizzle(&self, components: impl IntoIterator<Item = u8>) -> Code {
        let letters: String = components.into_iter().map(|at| char::from(b"xyzw"[usize::from(at) % 4])).collect();
        self.suffixed(format_args!(".{letters}"))
    }
}

pub fn list(items: &[Code]) -> String {
    let text = |(at, item): (usize, &Code)| if at + 1 < items.len() { item.argument() } else { item.text.clone() };
    items.iter().enumerate().map(text).collect::<Vec<_>>().join(", ")
}

/// Fills a template of the [tables](crate::intrinsics). `other` gives what a `$` and a letter stand for.
pub fn fill(template: &str, args: &[Code], other: &mut dyn FnMut(char) -> String) -> Code {
    let operand = |word: &str| args.get(word.strip_prefix('$')?.parse::<usize>().ok()?);
    match template.split(' ').collect::<Vec<_>>()[..] {
        [left, operator, right] if let (Some(left), Some(right)) = (operand(left), operand(right)) => {
            return left.binary(operator, right);
        }
        [_, "?", _, ":", _] => return args[0].conditional(&args[1], &args[2]),
        _ => {}
    }
    if let Some(inner) = template.strip_prefix("!(").and_then(|rest| rest.strip_suffix(')')) {
        return fill(inner, args, other).prefixed("!");
    }
    let mut pieces = template.split('$');
    let mut text = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (letter, rest) = (piece.chars().next().unwrap_or('$'), piece.get(1..).unwrap_or_default());
        text += &match (
            letter.to_digit(10).and_then(|at| args.get(at as usize)),
            text.ends_with('(') || text.ends_with(", "),
        ) {
            (Some(arg), true) if rest.starts_with(')') => arg.text.clone(),
            (Some(arg), true) if rest.starts_with(',') => arg.argument(),
            (Some(arg), _) => arg.tight(),
            (None, _) => other(letter),
        };
        text += rest;
    }
    let binding = match template.as_bytes() {
        [b'-' | b'~' | b'!', ..] => Binding::Unary,
        [b'$', b'0'..=b'9', ..] => Binding::Loose,
        _ => Binding::Primary,
    };
    Code::new(text, binding)
}
