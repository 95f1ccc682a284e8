//! Searching in text that need not be UTF-8.

use std::ops::Range;

/// A line without its line break, or a word.
#[derive(Clone, Copy)]
pub struct Piece<'t> {
    pub start: usize,
    pub text: &'t [u8],
}

impl Piece<'_> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn is_blank(self) -> bool {
        self.text.trim_ascii().is_empty()
    }
}

pub fn lines(text: &[u8]) -> impl Iterator<Item = Piece<'_>> + Clone {
    text.split(|&byte| byte == b'\n').scan(0, |next, text| {
        let start = std::mem::replace(next, *next + text.len() + 1);
        Some(Piece { start, text })
    })
}

/// The end of the line that holds `at`.
pub fn line_end(text: &[u8], at: usize) -> usize {
    memchr::memchr(b'\n', &text[at..]).map_or(text.len(), |len| at + len)
}

pub fn find_all<'t>(text: &'t [u8], needle: &'t str) -> impl Iterator<Item = usize> + 't {
    memchr::memmem::find_iter(text, needle)
}

pub fn contains(text: &[u8], needle: &str) -> bool {
    memchr::memmem::find(text, needle.as_bytes()).is_some()
}

/// How many bytes at the start of `text` pass `test`.
pub fn span_of(text: &[u8], test: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| test(byte)).count()
}
