//! Reads SPIR-V in any of its forms, told apart by content.

use spirkit_spirv::{Diagnostic, binary};

use crate::{AssembleOptions, Assembled, assemble};

/// What [`read`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Read {
    /// The module's words. Its places, like those of an error, are in the [`decode`]d input.
    pub assembled: Assembled,
    /// One line on what was removed, if the input had been pasted.
    pub note: Option<Diagnostic>,
}

/// The input as UTF-8 with no byte order mark. Input that has no mark, a binary included, is left as it is.
pub fn decode(input: Vec<u8>) -> Vec<u8> {
    without_mark(&input).unwrap_or(input)
}

fn without_mark(input: &[u8]) -> Option<Vec<u8>> {
    encoding_rs::Encoding::for_bom(input).map(|(encoding, _)| encoding.decode(input).0.into_owned().into_bytes())
}

/// Reads a binary or assembly.
pub fn read(input: &[u8], options: &AssembleOptions) -> Result<Read, Diagnostic> {
    binary::check_size(input.len())?;
    if binary::is_binary(input) {
        return Ok(Read { assembled: Assembled::from_words(binary::words_from_bytes(input)?), note: None });
    }
    Ok(Read { assembled: assemble(without_mark(input).as_deref().unwrap_or(input), options)?, note: None })
}
