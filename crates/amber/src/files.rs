//! The files that a script names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use spirkit_spirv::{Diagnostic, Span, binary, limits};

/// `named_at` is where the script names the file.
pub fn read(path: &Path, named_at: Span) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::MAX_INPUT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())).at(named_at))?;
    binary::check_size(bytes.len()).map_err(|error| error.at(named_at))?;
    Ok(bytes)
}

pub fn read_text(path: &Path, named_at: Span) -> Result<String, Diagnostic> {
    let text = spirkit_source::decode(&read(path, named_at)?);
    spirkit_source::check_text(&text).map_err(|error| error.at(named_at))?;
    Ok(text)
}
