//! Bytes to words and back.

use crate::{Diagnostic, Location, Op, limits};

/// The first word of every module.
pub const MAGIC: u32 = 0x0723_0203;

/// The words before the first instruction: magic number, version, generator, id bound and schema.
pub const HEADER_WORDS: usize = 5;

/// Where the header has the version.
pub const VERSION_WORD: usize = 1;

/// Where the header has the generator.
pub const GENERATOR_WORD: usize = 2;

/// Where the header has the id bound.
pub const BOUND_WORD: usize = 3;

/// Whether `bytes` start with the magic number, in either byte order.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}

/// The words of a binary module of either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Diagnostic> {
    check_size(bytes.len())?;
    let (chunks, rest) = bytes.as_chunks();
    if !is_binary(bytes) {
        return Err(Diagnostic::error("this is not a SPIR-V binary: it does not start with the magic number"));
    }
    if !rest.is_empty() {
        let message = format!("the binary has {} bytes, which is not a whole number of words", bytes.len());
        return Err(Diagnostic::error(message)
            .at(Location::Word(chunks.len() as u32))
            .with_help("it was cut short, or copied as if it were text"));
    }
    Ok(if bytes.starts_with(&MAGIC.to_le_bytes()) {
        chunks.iter().map(|&word| u32::from_le_bytes(word)).collect()
    } else {
        chunks.iter().map(|&word| u32::from_be_bytes(word)).collect()
    })
}

/// Words as little-endian bytes.
pub fn bytes_from_words(words: &[u32]) -> Vec<u8> {
    words.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
}

/// Refuses an input over [`limits::MAX_INPUT_BYTES`].
pub fn check_size(bytes: usize) -> Result<(), Diagnostic> {
    if bytes > limits::MAX_INPUT_BYTES {
        return Err(Diagnostic::error(format!("the input is over the limit of {} MiB", limits::MAX_INPUT_BYTES >> 20)));
    }
    Ok(())
}

/// The bytes of the literal string that `words` start with, up to its terminator.
pub fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> + '_ {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

/// The literal string that `words` start with. Bytes that are not UTF-8 become U+FFFD.
pub fn string_from_words(words: &[u32]) -> String {
    let mut bytes = Vec::with_capacity(string_bytes(words).count());
    bytes.extend(string_bytes(words));
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Appends a literal string, with its terminator and padding.
pub fn push_string(words: &mut Vec<u32>, string: &[u8]) {
    let (chunks, rest) = string.as_chunks();
    words.extend(chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)));
    words.push(rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)));
}

/// Appends an instruction. `operands` include its result type and result, and must fit its 16-bit word count.
#[inline]
pub fn push_instruction(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    words.push((operands.len() as u32 + 1) << 16 | u32::from(op.0));
    words.extend(operands);
}
