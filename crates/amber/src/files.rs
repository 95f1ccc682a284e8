//! The files that a script names.

use std::fs::File;
use std::io::{Cursor, Read};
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
    Ok(encoding_rs::UTF_8.decode(&read(path, named_at)?).0.into_owned())
}

/// The width and height of a PNG, and its texels as 8-bit RGBA.
pub fn decode_png(bytes: &[u8]) -> Result<([u32; 2], Vec<u8>), png::DecodingError> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::ALPHA | png::Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let size = reader.output_buffer_size().filter(|&size| size as u64 <= limits::MAX_SCRIPT_BUFFER_BYTES / 2);
    let mut texels = vec![0; size.ok_or(png::DecodingError::LimitsExceeded)?];
    let frame = reader.next_frame(&mut texels)?;
    if frame.color_type == png::ColorType::GrayscaleAlpha {
        texels = texels.as_chunks().0.iter().flat_map(|&[grey, alpha]| [grey, grey, grey, alpha]).collect();
    }
    Ok(([frame.width, frame.height], texels))
}
