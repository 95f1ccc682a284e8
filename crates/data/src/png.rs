//! Pictures.

use std::io::Cursor;

use png::{BitDepth, ColorType, Compression, Decoder, Encoder, Transformations};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_spirv::limits::MAX_JOB_BYTES;

use crate::{Cells, Doubts, Number, ScalarExt, Table};

pub fn read(bytes: &[u8]) -> Result<Table, String> {
    let describe = |why: png::DecodingError| format!("not a PNG picture: {why}");
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(describe)?;
    if reader.info().animation_control().is_some_and(|animation| animation.num_frames > 1) {
        return Err("the picture is animated; save one frame of it".into());
    }
    // A palette's colours have 8 bits, however few its indices have.
    let depth = if reader.info().color_type == ColorType::Indexed { 8 } else { reader.info().bit_depth as u8 };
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
        picture_depth: Some(depth),
    })
}

/// The width and height of a PNG, and its pixels as RGBA. Of 16 bits a channel, the upper 8 are kept.
pub fn read_rgba8(bytes: &[u8]) -> Result<([u32; 2], Vec<u8>), String> {
    let picture = with_channels(&read(bytes)?, 4, &mut Doubts::default())?;
    let spare = picture.cells.scalar(0).bits - 8;
    let levels = (0..picture.count()).map(|index| (picture.number(index).to_f64() as u16 >> spare) as u8);
    Ok(([picture.shape[1] as u32, picture.shape[0] as u32], levels.collect()))
}

/// A picture as red, green, blue and alpha, or the first few of those. It must have no colour that those cannot hold.
pub fn with_channels(picture: &Table, channels: usize, doubts: &mut Doubts) -> Result<Table, String> {
    let (Cells::Packed(scalar, bytes), &[height, width, own]) = (&picture.cells, &picture.shape[..]) else {
        return Ok(picture.clone());
    };
    // Grey with alpha has as many channels as red and green.
    if own == channels && own != 2 {
        return Ok(picture.clone());
    }
    let size = scalar.size();
    let opaque = &[0xff; 2][..size];
    let mut cells = Vec::new();
    let mut loses_colour = false;
    let mut loses_alpha = false;
    for pixel in bytes.chunks(own * size) {
        let channel = |at: usize| &pixel[at * size..][..size];
        let [red, green, blue] = if own < 3 { [0; 3] } else { [0, 1, 2] }.map(channel);
        let alpha = if own.is_multiple_of(2) { channel(own - 1) } else { opaque };
        [red, green, blue, alpha][..channels].iter().for_each(|level| cells.extend_from_slice(level));
        loses_colour |= channels == 1 && (green != red || blue != red);
        loses_colour |= channels == 2 && blue != green && blue.iter().any(|&byte| byte != 0);
        loses_alpha |= channels < 4 && alpha != opaque;
    }
    if loses_colour {
        let kept = if channels == 1 { "one channel; save it as grey" } else { "only red and green" };
        return Err(format!("the picture is in colour, and there is room for {kept}"));
    }
    if loses_alpha {
        doubts.add("the picture's transparency was dropped");
    }
    Ok(Table { shape: vec![height, width, channels], cells: Cells::Packed(*scalar, cells), ..*picture })
}

/// Each pixel as one word, as `unpack4x8unorm` takes it.
pub fn as_words(picture: &Table) -> Result<Table, String> {
    let Table { shape, cells, .. } = with_channels(picture, 4, &mut Doubts::default())?;
    match cells {
        Cells::Packed(Scalar { bits: 8, .. }, bytes) => {
            Ok(Table::new(shape[..2].into(), Cells::Packed(Scalar::U32, bytes)))
        }
        _ => Err("a picture must have 8 bits a channel to be packed into u32".into()),
    }
}

/// What `view` makes of each number, on a scale of 0 to 255 whose whole part is the level.
fn scaled<T>(table: &Table, shape: [usize; 3], view: impl Fn(f64) -> T) -> Vec<T> {
    let (count, of_float) = (shape.iter().product(), |float: f64| view(float * 255.0 + 0.5));
    if let Cells::Packed(Scalar::F32, bytes) = &table.cells {
        return bytes.as_chunks().0.iter().take(count).map(|&it| of_float(f32::from_le_bytes(it).into())).collect();
    }
    let of_any = |index| match table.number(index) {
        Number::Float(float) => of_float(float),
        integer => view(integer.to_f64() + 0.5),
    };
    (0..table.count().min(count)).map(of_any).collect()
}

pub fn count_clamped(table: &Table, shape: [usize; 3]) -> usize {
    scaled(table, shape, |level| level > 0.0 && level < 256.0).into_iter().filter(|&fits| !fits).count()
}

/// Eight bits a channel: floats from 0 to 1 and integers from 0 to 255, clamped. Two channels are red and green.
pub fn write(table: &Table, [width, height, channels]: [usize; 3]) -> Result<Vec<u8>, String> {
    let mut levels = scaled(table, [width, height, channels], |level| level as u8);
    if channels == 2 {
        levels = levels.chunks(2).flat_map(|pixel| [pixel[0], pixel[1], 0]).collect();
    }
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
    // The default takes twenty times as long as drawing the picture.
    encoder.set_compression(Compression::Fast);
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
