//! The start of a listing's instruction: `RESULT: TYPE Opcode`.

use spirkit_spirv::Op;

use super::spelling;
use crate::number;

/// The longest name that is looked through for its closing parenthesis.
const LONGEST_NAME: usize = 2048;

pub struct Head {
    pub result: Option<u32>,
    pub result_type: Option<u32>,
    pub op: Op,
    /// The bytes up to the end of the opcode.
    pub len: usize,
}

/// Gives the name that the listing has printed beside an id, if that is known.
pub type KnownNames<'a> = &'a dyn Fn(u32) -> Option<&'a [u8]>;

/// The head that `text` starts with, if it has the result and type that its opcode needs.
pub fn head(text: &[u8]) -> Option<Head> {
    head_with(text, &|_| None).ok().filter(Head::fits_opcode)
}

impl Head {
    pub fn fits_opcode(&self) -> bool {
        let shape = self.op.info().map(|info| (info.has_result(), info.has_result_type()));
        let found = (self.result.is_some(), self.result_type.is_some());
        shape == Some(found) || (self.op == spelling::OPERANDS_AS_HEAD && found == (true, true))
    }
}

/// An error is the offset of the word that is not an opcode.
pub fn head_with(text: &[u8], names: KnownNames<'_>) -> Result<Head, usize> {
    let (mut result, mut result_type, mut at) = (None, None, 0);
    if let Some((id, len)) = id(text, names).filter(|&(_, len)| text.get(len) == Some(&b':')) {
        result = Some(id);
        at = skip_spaces(text, len + 1);
        if let Some((id, len)) = self::id(&text[at..], names) {
            result_type = Some(id);
            at = skip_spaces(text, at + len);
        }
    }
    let name = word(&text[at..]);
    Ok(Head { result, result_type, op: spelling::opcode_named(name).ok_or(at)?, len: at + name.len() })
}

/// The number that `text` starts with, and its length with any name in parentheses.
pub fn id(text: &[u8], names: KnownNames<'_>) -> Option<(u32, usize)> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let value = number::parse_digits(&text[..digits], 10)?.try_into().ok()?;
    let ends = |at: usize| text.get(at).is_none_or(|&byte| byte.is_ascii_whitespace() || matches!(byte, b':' | b','));
    let Some(name) = text[digits..].strip_prefix(b"(") else { return ends(digits).then_some((value, digits)) };
    // A name may hold anything, unbalanced parentheses included.
    let closes = |len: &usize| name.get(*len) == Some(&b')') && ends(digits + len + 2);
    let known = names(value).filter(|known| name.starts_with(known)).map(<[u8]>::len).filter(closes);
    let len = known.or_else(|| (0..name.len().min(LONGEST_NAME)).take_while(|&len| name[len] != b'\n').find(closes))?;
    Some((value, digits + len + 2))
}

/// The text up to the first white space.
pub fn word(text: &[u8]) -> &[u8] {
    text.split(u8::is_ascii_whitespace).next().unwrap_or_default()
}

/// The offset of the next thing on the line.
pub fn skip_spaces(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count()
}
