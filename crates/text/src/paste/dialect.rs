//! What the lines of a module look like.

use spirkit_spirv::Op;

use crate::listing;
use crate::scan::{contains, span_of};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Assembly,
    Listing,
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

impl Dialect {
    pub fn of(text: &[u8]) -> Self {
        let is_listing = contains(text, listing::VERSION_LINE) || contains(text, "MemoryModel");
        if is_listing && !contains(text, "OpMemoryModel") { Self::Listing } else { Self::Assembly }
    }

    /// The first line of a module's header.
    pub fn header(self) -> &'static str {
        match self {
            Self::Assembly => "; SPIR-V",
            Self::Listing => listing::VERSION_LINE,
        }
    }

    pub fn comment(self) -> &'static [u8] {
        match self {
            Self::Assembly => b";",
            Self::Listing => b"//",
        }
    }

    /// If `text` starts an instruction: its opcode, and the length up to the end of that.
    pub fn head(self, text: &[u8]) -> Option<(Op, usize)> {
        if self == Self::Listing {
            return listing::head(text).map(|head| (head.op, head.len));
        }
        let name = match text.strip_prefix(b"%") {
            Some(id) => id[span_of(id, is_name_byte)..].trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start(),
            None => text,
        };
        let len = span_of(name, is_name_byte);
        let op = Op::from_name(&name[..len])?;
        let ends_word = name.get(len).is_none_or(|it| b" \t\r\n;".contains(it));
        let names_result = name.len() < text.len();
        (ends_word && op.info()?.has_result() == names_result).then_some((op, text.len() - name.len() + len))
    }

    /// Whether a line is an instruction, or a misspelt one. Such a line is never thrown away.
    pub fn is_code(self, line: &[u8]) -> bool {
        let line = line.trim_ascii_start();
        let is_near = match self {
            Self::Assembly => matches!(line, [b'O', b'p', b'A'..=b'Z', ..] | [b'%', _, ..] | [b'!', b'0'..=b'9', ..]),
            Self::Listing => false,
        };
        is_near || self.head(line).is_some()
    }

    /// If a line of a module could start with `text`: the length of what shows that. Other layers' markers may
    /// come first.
    pub fn line_start(self, text: &[u8]) -> Option<usize> {
        let line = &text[span_of(text, |byte| b" \t\r+>".contains(byte))..];
        let is_case = self == Self::Listing && line.starts_with(b"case ");
        let len = if line.is_empty() || line.starts_with(self.comment()) || line.starts_with(b"|") || is_case {
            0
        } else {
            self.head(line)?.1
        };
        Some(text.len() - line.len() + len)
    }
}
