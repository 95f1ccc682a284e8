//! Pictures.

use std::io::Cursor;

use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_runtime::image::Format;
use spirkit_spirv::limits::MAX_JOB_BYTES;

use super::table::{Cells, Source};
use super::{Number, Table};

pub fn read(bytes: &[u8]) -> Result<Table, String> {
    let describe = |why: png::DecodingError| format!("not a PNG picture: {why}");
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(describe)?;
    let size = reader.output_buffer_size().filter(|&size| size as u64 <= MAX_JOB_BYTES / 16);
    let mut cells = vec![0; size.ok_or("the picture is too large")?];
    let frame = reader.next_frame(&mut cells).map_err(describe)?;
    cells.truncate(frame.buffer_size());
    if frame.bit_depth == BitDepth::Sixteen {
        cells.chunks_mut(2).for_each(<[u8]>::reverse);
    }
    Ok(Table {
        shape: vec![frame.height as usize, frame.width as usize, frame.color_type.samples()],
        cells: Cells::Packed(Scalar { kind: ScalarKind::Unsigned, bits: frame.bit_depth as u8 }, cells),
        source: Source::Picture,
    })
}

/// A picture's levels are what an sRGB format stores, not what it decodes to.
pub fn without_transfer(format: Format) -> Format {
    Format::from_name(&format.name().replace("SRGB", "UNORM")).unwrap_or(format)
}

/// Eight bits a channel: floats from 0 to 1 and integers from 0 to 255, clamped. Two channels are red and green.
pub fn write(table: &Table, [width, height, channels]: [usize; 3]) -> Result<Vec<u8>, String> {
    let level = |index| match table.number(index) {
        Number::Float(float) => (float * 255.0).round() as u8,
        integer => integer.to_f64() as u8,
    };
    let mut levels: Vec<u8> = (0..table.len()).map(level).collect();
    levels.truncate(width * height * channels);
    if channels == 2 {
        levels = levels.chunks(2).flat_map(|pixel| [pixel[0], pixel[1], 0]).collect();
    }
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(match channels {
        1 => ColorType::Grayscale,
        2 | 3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    });
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(&levels)?;
        writer.finish()
    });
    written.map(|()| file).map_err(|why| why.to_string())
}
