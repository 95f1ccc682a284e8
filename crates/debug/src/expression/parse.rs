//! Reads an expression, by precedence climbing.

use spirkit_ir::{Scalar, ScalarKind};
use spirkit_spirv::limits::MAX_EXPRESSION_TOKENS;

use super::numbers::Exact;
use super::{Binary, Expression, Function, Node, Numbers, Unary};
use crate::dialect::Dialect;

/// From the loosest to the tightest, as in C.
const LEVELS: [&[(&str, Binary)]; 10] = [
    &[("||", Binary::Or)],
    &[("&&", Binary::And)],
    &[("|", Binary::BitOr)],
    &[("^", Binary::BitXor)],
    &[("&", Binary::BitAnd)],
    &[("==", Binary::Equal), ("!=", Binary::NotEqual)],
    &[("<", Binary::Less), ("<=", Binary::LessOrEqual), (">", Binary::Greater), (">=", Binary::GreaterOrEqual)],
    &[("<<", Binary::ShiftLeft), (">>", Binary::ShiftRight)],
    &[("+", Binary::Add), ("-", Binary::Subtract)],
    &[("*", Binary::Multiply), ("/", Binary::Divide), ("%", Binary::Remainder)],
];

const FUNCTIONS: [(&str, Function); 11] = [
    ("abs", Function::Abs),
    ("all", Function::All),
    ("any", Function::Any),
    ("arrayLength", Function::Length),
    ("each", Function::Each),
    ("isinf", Function::IsInf),
    ("isnan", Function::IsNan),
    ("isunset", Function::IsUnset),
    ("len", Function::Length),
    ("max", Function::Binary(Binary::Max)),
    ("min", Function::Binary(Binary::Min)),
];

pub(super) fn parse(text: &str) -> Result<Expression, String> {
    let mut parser = Parser { rest: text.trim(), tokens: 0, is_in_each: false };
    let expression = parser.choice()?;
    if parser.rest.is_empty() { Ok(expression) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    /// It starts with no space.
    rest: &'a str,
    tokens: usize,
    is_in_each: bool,
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> String {
        match self.rest.chars().take(20).collect::<String>() {
            rest if rest.is_empty() => format!("expected {what} at the end"),
            rest => format!("expected {what} at `{rest}`"),
        }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(bytes);
        (self.rest, self.tokens) = (rest.trim_start(), self.tokens + 1);
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.rest.starts_with(token);
        if is_next {
            self.take(token.len());
        }
        is_next
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// A word after `skipped` bytes, with those.
    fn word(&mut self, skipped: usize) -> Result<&'a str, String> {
        let rest = &self.rest[skipped..];
        match rest.find(|it| !is_word_character(it)).unwrap_or(rest.len()) {
            0 => Err(self.expected("a name or a number")),
            length => Ok(self.take(skipped + length)),
        }
    }

    fn check_length(&self) -> Result<(), String> {
        if self.tokens > MAX_EXPRESSION_TOKENS {
            Err(format!("an expression may have up to {MAX_EXPRESSION_TOKENS} tokens"))
        } else {
            Ok(())
        }
    }

    fn choice(&mut self) -> Result<Expression, String> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.choice()?;
        self.require(":")?;
        Ok(Node::Choice { condition, then, otherwise: self.choice()? }.into())
    }

    /// The longest operator that comes next, with its level.
    fn operator(&self) -> Option<(usize, &'static str, Binary)> {
        let all =
            LEVELS.iter().enumerate().flat_map(|(level, row)| row.iter().map(move |&(text, op)| (level, text, op)));
        all.filter(|(_, text, _)| self.rest.starts_with(text)).max_by_key(|(_, text, _)| text.len())
    }

    fn binary(&mut self, loosest: usize) -> Result<Expression, String> {
        let mut left = self.unary()?;
        while let Some((level, text, op)) = self.operator().filter(|&(level, ..)| level >= loosest) {
            self.take(text.len());
            left = Node::Binary(op, left, self.binary(level + 1)?).into();
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression, String> {
        self.check_length()?;
        let op = match self.rest.chars().next() {
            Some('-') => Unary::Negate,
            Some('!') => Unary::Not,
            Some('~') => Unary::Complement,
            Some('*') => Unary::Dereference,
            Some('&') => Unary::Reference,
            _ => return self.postfix(),
        };
        self.take(1);
        Ok(Node::Unary(op, self.unary()?).into())
    }

    fn postfix(&mut self) -> Result<Expression, String> {
        let mut value = self.primary()?;
        loop {
            self.check_length()?;
            let node = if self.eat(".") || self.eat("->") {
                match self.word(0)? {
                    "length" if self.eat("(") => {
                        self.require(")").map(|()| Node::Call(Function::Length, vec![value]))?
                    }
                    member => Node::Member(value, member.to_owned()),
                }
            } else if self.eat("[") {
                let index = self.choice()?;
                self.require("]")?;
                Node::Index(value, index)
            } else if self.eat("@") {
                Node::At(value, self.primary()?)
            } else {
                return Ok(value);
            };
            value = node.into();
        }
    }

    fn primary(&mut self) -> Result<Expression, String> {
        if self.eat("(") {
            let inner = self.choice()?;
            return self.require(")").map(|()| inner);
        }
        if self.rest.trim_start_matches('.').starts_with(|it: char| it.is_ascii_digit()) {
            return Ok(Node::Literal(self.number()?).into());
        }
        // Where an operand must come, `%` starts an id of assembly.
        let name = self.word(usize::from(self.rest.starts_with('%')))?;
        if let Ok(truth) = name.parse() {
            return Ok(Node::Literal(Numbers::truth(truth)).into());
        }
        match self.function(name)? {
            Some(function) => self.call(name, function),
            None => Ok(Expression::name(name)),
        }
    }

    /// What a name calls, if it is followed by arguments.
    fn function(&mut self, name: &str) -> Result<Option<Function>, String> {
        let has_template = matches!(name, "vec2" | "vec3" | "vec4") && self.eat("<");
        let name = if has_template { format!("{name}<{}>", self.word(0)?) } else { name.to_owned() };
        if has_template {
            self.require(">")?;
        }
        if !self.eat("(") {
            return if has_template { Err(self.expected("`(`")) } else { Ok(None) };
        }
        let known = FUNCTIONS.iter().find(|(known, _)| *known == name).map(|&(_, function)| function);
        let function =
            known.or_else(|| Dialect::numeric_type(&name).map(|(scalar, size)| Function::Construct(scalar, size)));
        function.map(Some).ok_or_else(|| {
            let names = spirkit_data::list(FUNCTIONS.map(|(name, _)| name));
            format!("`{name}` cannot be called here; there are conversions, vectors' constructors, {names}")
        })
    }

    fn call(&mut self, name: &str, function: Function) -> Result<Expression, String> {
        // Each one evaluates its operand again, so a nest of them would take exponential time.
        if function == Function::Each && std::mem::replace(&mut self.is_in_each, true) {
            return Err("`each` cannot stand inside `each`; `value@index` gives one invocation's value".into());
        }
        let mut operands = vec![self.choice()?];
        while self.eat(",") {
            operands.push(self.choice()?);
        }
        self.require(")")?;
        self.is_in_each &= function != Function::Each;
        match (function, operands.len()) {
            (Function::Binary(_), count) if count != 2 => Err(format!("`{name}` takes two arguments")),
            (Function::Construct(..) | Function::Binary(_), _) | (_, 1) => Ok(Node::Call(function, operands).into()),
            _ => Err(format!("`{name}` takes one argument")),
        }
    }

    fn number(&mut self) -> Result<Numbers, String> {
        let is_hexadecimal = self.rest.starts_with("0x") || self.rest.starts_with("0X");
        let is_part = |at: usize, character: char| match character {
            '+' | '-' => !is_hexadecimal && self.rest[..at].ends_with(['e', 'E']),
            _ => character.is_ascii_alphanumeric() || character == '.',
        };
        let end = self.rest.char_indices().find(|&(at, character)| !is_part(at, character));
        let text = self.take(end.map_or(self.rest.len(), |(at, _)| at));
        let lower = text.to_ascii_lowercase();
        let digits =
            lower.trim_end_matches(if is_hexadecimal { &['u', 'i', 'l'][..] } else { &['u', 'i', 'l', 'f', 'h'] });
        let integer = match digits.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => digits.parse().ok(),
        };
        let value = integer.map(|it| Exact::Integer(it.into())).or_else(|| digits.parse().ok().map(Exact::Float));
        let scalar = |kind, bits| Some(Scalar { kind, bits });
        let scalar = match (&lower[digits.len()..], value) {
            ("", Some(value)) => return Ok(Numbers::literal(value)),
            ("u", Some(Exact::Integer(..=0xffff_ffff))) => Some(Scalar::U32),
            ("i", Some(Exact::Integer(..=0x7fff_ffff))) => Some(Scalar::I32),
            ("ul", Some(Exact::Integer(_))) => Some(Scalar::U64),
            ("l", Some(Exact::Integer(_))) => scalar(ScalarKind::Signed, 64),
            ("f", _) => Some(Scalar::F32),
            ("h" | "hf", _) => scalar(ScalarKind::Float, 16),
            ("lf", _) => scalar(ScalarKind::Float, 64),
            _ => None,
        };
        let typed = scalar.zip(value).map(|(scalar, value)| Numbers::literal(value).converted(scalar));
        typed.ok_or_else(|| format!("`{text}` is not a number"))
    }
}
