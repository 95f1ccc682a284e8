//! Reads SPIR-V in any of its forms, told apart by content.

use spirkit_spirv::{Diagnostic, binary};

use crate::scan::contains;
use crate::{AssembleOptions, Assembled, assemble, hex_dump, listing, paste};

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

/// Reads a binary of either byte order, assembly, one of glslang's listings, or a binary written out as an array.
/// Text may be UTF-16 or have been pasted with line numbers, diff markers and the like; clean text is never altered.
///
/// ```
/// let read = spirkit_text::read(b"1 OpCapability Shader\n2 OpCapability Int64\n3", &Default::default())?;
/// assert_eq!(read.note.unwrap().message, "read as pasted text: removed line numbers");
/// assert_eq!(read.assembled.into_module()?.instructions().len(), 2);
/// # Ok::<(), spirkit_spirv::Diagnostic>(())
/// ```
pub fn read(input: &[u8], options: &AssembleOptions) -> Result<Read, Diagnostic> {
    binary::check_size(input.len())?;
    if binary::is_binary(input) {
        return Ok(Read { assembled: Assembled::from_words(binary::words_from_bytes(input)?), note: None });
    }
    let decoded = without_mark(input);
    let text = decoded.as_deref().unwrap_or(input);
    match read_clean(text, options) {
        Ok(assembled) => Ok(Read { assembled, note: None }),
        Err(_) if text.iter().take(64).any(|&byte| byte == 0) => Err(not_text(text)),
        Err(error) => {
            let (assembled, note) = paste::recover(text, error, |text| read_clean(text, options))?;
            Ok(Read { assembled, note: Some(note) })
        }
    }
}

fn read_clean(text: &[u8], options: &AssembleOptions) -> Result<Assembled, Diagnostic> {
    let error = match assemble(text, options) {
        Ok(assembled) if !paste::hides_code_in_comment(text, &assembled) => return Ok(assembled),
        Ok(_) => Diagnostic::error("the text is one line, so its first comment hides the rest of the module"),
        Err(error) => error,
    };
    if let Some(start) = listing::start(text) {
        return listing::read(text, start, options);
    }
    match if contains(text, "OpMemoryModel") { None } else { hex_dump::start(text) } {
        Some(start) => hex_dump::read(text, start),
        None => Err(error),
    }
}

fn not_text(input: &[u8]) -> Diagnostic {
    let error = Diagnostic::error("this is neither a SPIR-V binary nor text");
    if input.chunks(2).take(16).all(|pair| pair.iter().filter(|&&byte| byte == 0).count() == 1) {
        return error.with_help("it looks like UTF-16 with no byte order mark: save it as UTF-8");
    }
    error.with_help(format!("a binary starts with the magic number {:#010x}", binary::MAGIC))
}
