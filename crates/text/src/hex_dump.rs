//! A binary written out as numbers: an array in C or Rust, or a bare stream of words or bytes.

use spirkit_spirv::{Diagnostic, binary};

use crate::messages::{quote, second_module};
use crate::scan::{Piece, find_all, line_end, span_of};
use crate::{Assembled, number};

fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// How a dump spells its numbers. All are spelled as the first, so that stray numbers are not taken in.
#[derive(Clone, Copy)]
pub struct Notation {
    prefix: &'static str,
    radix: u32,
    bytes: usize,
}

impl Notation {
    fn all() -> impl Iterator<Item = Self> {
        let spellings = [("0x", 16), ("x", 16), ("", 16), ("", 10)];
        spellings.into_iter().flat_map(|(prefix, radix)| [4, 1].map(|bytes| Self { prefix, radix, bytes }))
    }

    fn parse(self, word: &[u8]) -> Option<u32> {
        let bare = ["_u32", "_u8", "u32", "u8", "u", "U"]
            .iter()
            .find_map(|it| word.strip_suffix(it.as_bytes()))
            .unwrap_or(word);
        let (prefix, digits) = bare.split_at_checked(self.prefix.len())?;
        let is_bare_hex = self.prefix.is_empty() && self.radix == 16;
        if !prefix.eq_ignore_ascii_case(self.prefix.as_bytes()) || is_bare_hex && digits.len() != 2 * self.bytes {
            return None;
        }
        let digits: Vec<u8> = digits.iter().copied().filter(|&byte| byte != b'_').collect();
        number::parse_digits(&digits, self.radix)
            .filter(|value| value >> (8 * self.bytes) == 0)
            .map(|value| value as u32)
    }

    fn decode<'t>(self, words: impl Iterator<Item = Piece<'t>>) -> Result<Vec<u8>, Piece<'t>> {
        let mut bytes = Vec::new();
        for word in words {
            bytes.extend(&self.parse(word.text).ok_or(word)?.to_le_bytes()[..self.bytes]);
        }
        Ok(bytes)
    }
}

/// The words from `at` to the end of the array, without commas and comments.
fn elements(text: &[u8], mut at: usize) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        loop {
            at += span_of(&text[at..], |byte| byte.is_ascii_whitespace() || *byte == b',');
            match &text[at..] {
                [] | [b'}' | b']' | b')' | b';' | b'`', ..] => return None,
                [b'/', b'/', ..] => at = line_end(text, at),
                [b'/', b'*', rest @ ..] => at = find_all(rest, "*/").next().map_or(text.len(), |end| at + end + 4),
                rest => {
                    let word = Piece { start: at, text: &rest[..span_of(rest, is_word_byte).max(1)] };
                    at = word.end();
                    return Some(word);
                }
            }
        }
    })
}

/// Each place where the magic number is spelled out.
fn starts(text: &[u8]) -> impl Iterator<Item = (usize, Notation)> {
    let opens_word = |&at: &usize| matches!(text[at], b'0'..=b'9' | b'x') && (at == 0 || !is_word_byte(&text[at - 1]));
    (0..text.len()).filter(opens_word).filter_map(move |at| {
        // The magic number is near, whatever the comments: this keeps the search linear.
        let near = &text[..text.len().min(at + 64)];
        let first = elements(near, at).next()?;
        let is_magic = |notation: &Notation| {
            matches!(notation.parse(first.text), Some(3 | 7 | binary::MAGIC | 0x0302_2307))
                && notation.decode(elements(near, at).take(4 / notation.bytes)).is_ok_and(|it| binary::is_binary(&it))
        };
        Some((at, Notation::all().find(is_magic)?))
    })
}

pub fn start(text: &[u8]) -> Option<(usize, Notation)> {
    starts(text).next()
}

pub fn read(text: &[u8], (start, notation): (usize, Notation)) -> Result<Assembled, Diagnostic> {
    let bytes = notation.decode(elements(text, start)).map_err(|word| {
        Diagnostic::error(format!("{} is not a number like the array's first", quote(word.text))).at(word.range())
    })?;
    let end = elements(text, start).last().map_or(start, Piece::end);
    if let Some((at, _)) = self::start(&text[end..]) {
        let second = end + at..end + at + span_of(&text[end + at..], is_word_byte);
        return Err(second_module(second));
    }
    Assembled::from_words(binary::words_from_bytes(&bytes)?).checked()
}
