//! Splits assembly into tokens.

use spirkit_spirv::Span;

use crate::scan::span_of;

/// A run of text up to white space, a comment or punctuation; or one of `,`, `(` and `)`. Empty at the end.
#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub text: &'t [u8],
    pub start: u32,
    pub line: u32,
}

impl Token<'_> {
    pub fn span(self) -> Span {
        Span { start: self.start, end: self.start + self.text.len() as u32 }
    }
}

/// Whether a byte does not simply continue a token.
#[inline]
fn is_special(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b',' | b'(' | b')' | b'"' | b'\\')
}

/// How many bytes come before the first special one. Eight are tested at once, so that the length of a token, which no
/// branch predictor can guess, seldom decides a branch.
#[inline(always)]
fn ordinary_len(text: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Sets the top bit of the first byte that is less than `limit`, and of none before it.
    let below = |bytes: u64, limit: u8| bytes.wrapping_sub(ONES * u64::from(limit)) & !bytes & (ONES << 7);
    let equal = |bytes: u64, byte: u8| below(bytes ^ (ONES * u64::from(byte)), 1);
    let mut len = usize::from(text.first() == Some(&b'%'));
    while let Some(&chunk) = text[len..].first_chunk() {
        // Every special byte is among these, and few others in assembly are.
        let bytes = u64::from_le_bytes(chunk);
        let suspects = below(bytes, b',' + 1) | equal(bytes, b';') | equal(bytes, b'\\');
        len += suspects.trailing_zeros() as usize / 8;
        if suspects != 0 {
            if text[len] == b' ' || is_special(text[len]) {
                return len;
            }
            len += 1;
        }
    }
    len + span_of(&text[len..], |&byte| !is_special(byte))
}

pub struct Lexer<'t> {
    text: &'t [u8],
    /// The first byte after `current` that is not blank or in a comment, and its line.
    at: usize,
    line: u32,
    pub current: Token<'t>,
    /// Where the token before `current` ended.
    pub previous_end: u32,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        let mut lexer = Self { text, at: 0, line: 1, current: Token { text: &[], start: 0, line: 1 }, previous_end: 0 };
        lexer.skip_blank();
        lexer.take();
        lexer
    }

    /// Returns the current token, and moves on.
    #[inline(always)]
    pub fn take(&mut self) -> Token<'t> {
        let (taken, start, line) = (self.current, self.at, self.line);
        let rest = &self.text[start..];
        let mut len = ordinary_len(rest);
        match rest[len..] {
            [b' ', b'%' | b'=' | b'A'..=b'z', ..] => self.at += len + 1,
            _ => len = self.finish_token(rest, len),
        }
        self.previous_end = taken.span().end;
        self.current = Token { text: &rest[..len], start: start as u32, line };
        taken
    }

    /// Moves past the token at the start of `rest`, whose first `len` bytes are ordinary, and gives its whole length.
    fn finish_token(&mut self, rest: &[u8], len: usize) -> usize {
        let len = match rest.get(len) {
            Some(b'"' | b'\\') => self.quoted_len(rest, len),
            Some(_) => len.max(1),
            None => len,
        };
        self.at += len;
        self.skip_blank();
        len
    }

    /// Whether the current token starts an instruction, or the text has ended.
    #[inline]
    pub fn at_boundary(&self) -> bool {
        match self.current.text {
            [b'%', ..] => self.text.get(self.at) == Some(&b'='),
            [] | [b'O', b'p', b'A'..=b'Z', ..] => true,
            _ => false,
        }
    }

    #[cold]
    fn quoted_len(&mut self, rest: &[u8], from: usize) -> usize {
        let (mut quoted, mut escaped) = (false, false);
        for (len, &byte) in rest.iter().enumerate().skip(from) {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'"' => quoted = !quoted,
                _ if !quoted && is_special(byte) => return len,
                _ => {}
            }
            self.line += u32::from(byte == b'\n');
        }
        rest.len()
    }

    #[inline]
    fn skip_blank(&mut self) {
        let (text, mut at) = (self.text, self.at);
        loop {
            match text.get(at) {
                Some(b' ' | b'\t' | b'\r') => at += 1,
                Some(b'\n') => {
                    self.line += 1;
                    at += 1;
                    // Indentation is a third of a disassembly, so it is skipped in one step.
                    if let Some(&ahead) = text[at..].first_chunk() {
                        at += (u128::from_le_bytes(ahead) ^ u128::from_le_bytes([b' '; 16])).trailing_zeros() as usize
                            / 8;
                    }
                }
                Some(b';') => at += text[at..].iter().position(|&byte| byte == b'\n').unwrap_or(text.len() - at),
                _ => break,
            }
        }
        self.at = at;
    }
}
