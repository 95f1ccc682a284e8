//! The tokens of the text form.

use std::fmt::{Display, Write};

use spirkit_spirv::Span;

use super::attributes::{Attributes, Word};
use crate::error::{Locate, Result, malformed};

/// A string as the text form writes it.
pub(super) fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for character in text.chars() {
        if character.is_control() || matches!(character, '"' | '\\') {
            _ = write!(out, "\\{:02x}", u32::from(character));
        } else {
            out.push(character);
        }
    }
    out + "\""
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.+-|".contains(character)
}

/// What names a value, a construct or a declaration.
pub(super) struct Label<'t> {
    /// All of it, which tells it from others.
    pub text: &'t str,
    pub name: Option<String>,
}

pub(super) struct Lexer<'t> {
    text: &'t str,
    /// From the next token on.
    rest: &'t str,
    /// Of the last token that was read or looked for.
    start: usize,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut lexer = Self { text, rest: text, start: 0 };
        lexer.advance(0);
        lexer
    }

    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn advance(&mut self, length: usize) -> &'t str {
        self.start = self.offset();
        let (token, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        while self.rest.starts_with(';') {
            self.rest = self.rest.split_once('\n').map_or("", |(_, after)| after.trim_start());
        }
        token
    }

    /// An error at the last token.
    pub fn fail<T>(&self, message: impl Display) -> Result<T> {
        Err(malformed(message)).at(Span::new(self.start, self.offset()))
    }

    pub fn expected<T>(&mut self, what: impl Display) -> Result<T> {
        self.start = self.offset();
        self.fail(format_args!("expected {what}"))
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    /// Whether the next token follows the last with no space between.
    pub fn is_touching(&self) -> bool {
        !self.text[..self.offset()].ends_with(char::is_whitespace)
    }

    fn word_length(text: &str) -> usize {
        text.find(|character| !is_word_character(character)).unwrap_or(text.len())
    }

    /// Takes a keyword or a punctuation mark, if it is next.
    pub fn take(&mut self, token: &str) -> bool {
        let is_next = self.rest.starts_with(token) && Self::word_length(self.rest) == Self::word_length(token);
        if is_next {
            self.advance(token.len());
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result {
        if self.take(token) { Ok(()) } else { self.expected(format_args!("`{token}`")) }
    }

    pub fn word(&mut self) -> Result<&'t str> {
        match Self::word_length(self.rest) {
            0 => self.expected("a word or a number"),
            length => Ok(self.advance(length)),
        }
    }

    pub fn read<T: Word>(&mut self) -> Result<T> {
        let word = self.word()?;
        T::read(word).map_or_else(|| self.fail(format_args!("`{word}` does not belong here")), Ok)
    }

    /// The string at the start of `text`, and its length there.
    fn unquote(text: &str) -> Option<(String, usize)> {
        let (inner, _) = text.strip_prefix('"')?.split_once('"')?;
        let mut pieces = inner.split('\\');
        let mut string = pieces.next()?.to_owned();
        for piece in pieces {
            let (code, rest) = piece.split_at_checked(2)?;
            string.push(u8::from_str_radix(code, 16).ok()?.into());
            string += rest;
        }
        Some((string, inner.len() + 2))
    }

    pub fn string(&mut self) -> Result<String> {
        let Some((string, length)) = Self::unquote(self.rest) else { return self.expected("a string") };
        self.advance(length);
        Ok(string)
    }

    pub fn label(&mut self, sigil: char) -> Result<Label<'t>> {
        let Some(rest) = self.rest.strip_prefix(sigil) else { return self.expected(format_args!("`{sigil}`")) };
        let (quoted, skipped) = Self::unquote(rest).map_or((None, 0), |(name, length)| (Some(name), length));
        let text = self.advance(1 + skipped + Self::word_length(&rest[skipped..]));
        let plain = text[1..].split('.').next().filter(|name| is_plain_name(name));
        Ok(Label { text, name: quoted.or(plain.map(str::to_owned)) })
    }

    /// Reads the attributes, if there are any, through `describe`.
    pub fn attributes(&mut self, describe: impl FnOnce(&mut Attributes)) -> Result {
        let mut items = Vec::new();
        if self.take("[") {
            while self.has_item("]", items.len())? {
                items.push((self.word()?.into(), if self.take("=") { Some(self.word()?.into()) } else { None }));
            }
        }
        let mut attributes = Attributes::to_read(items);
        describe(&mut attributes);
        attributes.unread().map_or(Ok(()), |key| self.fail(format_args!("the attribute `{key}` is unknown or wrong")))
    }

    /// In a list of which `count` items were read: takes the comma before another, or else the end.
    pub fn has_item(&mut self, end: &str, count: usize) -> Result<bool> {
        if self.take(end) {
            return Ok(false);
        }
        if count > 0 {
            self.expect(",")?;
        }
        Ok(true)
    }
}

/// Whether a name can stand in a label without quotes.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}
