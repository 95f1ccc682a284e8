//! Splits assembly into tokens.

use spirkit_spirv::Span;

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

/// Whether a byte simply continues a token.
static ORDINARY: [bool; 256] = {
    let (mut table, special, mut at) = ([true; 256], b" \t\r\n;,()\"\\", 0);
    while at < special.len() {
        table[special[at] as usize] = false;
        at += 1;
    }
    table
};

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
        let mut len = rest.iter().position(|&byte| !ORDINARY[usize::from(byte)]).unwrap_or(rest.len());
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
                _ if !quoted && !ORDINARY[usize::from(byte)] => return len,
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
