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

/// The bytes that do not simply continue a token.
const SPECIAL: [u8; 10] = *b" \t\r\n;,()\"\\";

/// How many bytes come before the first special one. Sixteen are tested at once, so that the length of a token, which
/// no branch predictor can guess, decides no branch.
#[inline]
fn ordinary_len(text: &[u8]) -> usize {
    let (chunks, rest) = text.as_chunks::<16>();
    for (number, &chunk) in chunks.iter().enumerate() {
        let mut marks = [0u8; 16];
        for special in SPECIAL {
            for (mark, byte) in marks.iter_mut().zip(chunk) {
                *mark |= if byte == special { u8::MAX } else { 0 };
            }
        }
        let found = u128::from_le_bytes(marks);
        if found != 0 {
            return 16 * number + found.trailing_zeros() as usize / 8;
        }
    }
    16 * chunks.len() + span_of(rest, |byte| !SPECIAL.contains(byte))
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
    #[inline]
    pub fn take(&mut self) -> Token<'t> {
        let (taken, start, line) = (self.current, self.at, self.line);
        let rest = &self.text[start..];
        let mut len = ordinary_len(rest);
        match rest.get(len) {
            Some(b'"' | b'\\') => len = self.quoted_len(rest, len),
            Some(_) if len == 0 => len = 1,
            _ => {}
        }
        self.previous_end = taken.span().end;
        self.current = Token { text: &rest[..len], start: start as u32, line };
        self.at += len;
        self.skip_blank();
        taken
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

    fn quoted_len(&mut self, rest: &[u8], from: usize) -> usize {
        let (mut quoted, mut escaped) = (false, false);
        for (len, &byte) in rest.iter().enumerate().skip(from) {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'"' => quoted = !quoted,
                _ if !quoted && SPECIAL.contains(&byte) => return len,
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
