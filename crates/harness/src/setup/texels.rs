//! Encodes an image's texels, given or generated, in its format.

use spirkit_data::{Cells, Doubts, Number, Pattern, ScalarExt, Table, png};
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_runtime::image::{Format, ImageLayout, Numeric};
use spirkit_runtime::zeros;

use super::filler::Filler;
use crate::formats::{packed_channel, without_transfer};

/// Generated texels repeat after this prime number of them, since encoding them is slow.
const PERIOD: u64 = 4093;

/// What an image is filled with.
pub(super) enum Texels {
    Generated,
    Pattern(Pattern),
    Bytes(Vec<u8>),
    Table(Table),
}

impl Texels {
    pub fn encode(&self, layout: ImageLayout, seed: u64, label: &str, doubts: &mut Doubts) -> Result<Vec<u8>, String> {
        let format = layout.format;
        let scalar = layout.format.scalar();
        let size = layout.size() as usize;
        let texels = layout.size() / u64::from(format.size());
        match self {
            Self::Bytes(bytes) if bytes.len() == size => Ok(bytes.clone()),
            Self::Bytes(bytes) => Err(format!(
                "expected {size} bytes for {}, found {}; to set the size, first give `zeros:WxH`",
                describe(layout),
                bytes.len()
            )),
            Self::Table(picture @ Table { picture_depth: Some(depth), .. }) => {
                let bits = format.channels().iter().flatten().map(|channel| channel.bits).max().unwrap_or(32);
                if bits < (*depth).into() && *depth > 8 && is_normalized(format) {
                    return Err(format!(
                        "the picture has {depth} bits a channel, which {format} cannot hold; save it with 8"
                    ));
                }
                let layout = ImageLayout { format: without_transfer(format), ..layout };
                encode_table(&png::with_channels(picture, format.components(), doubts)?, layout)
            }
            Self::Table(table) => encode_table(table, layout),
            Self::Pattern(Pattern::Zeros) => Ok(zeros(size)),
            Self::Pattern(Pattern::Iota) if is_normalized(format) => {
                encode_all(format, texels, |index| Ok(scalar.round((index % 256) as f64 / 255.0)))
            }
            Self::Pattern(pattern) => {
                let mut filler = Filler::new(*pattern, seed, label, texels);
                encode_all(format, texels, |_| Ok(filler.next(scalar)))
            }
            // Vulkan can clear such an image, but not copy to it.
            Self::Generated if layout.samples > 1 => Ok(zeros(size)),
            Self::Generated => {
                let mut filler = Filler::new(Pattern::Random, seed, label, 1);
                let period = encode_all(format, texels.min(PERIOD), |_| Ok(filler.tame(scalar)))?;
                let mut bytes = period.repeat(texels.div_ceil(PERIOD) as usize);
                bytes.truncate(size);
                Ok(bytes)
            }
        }
    }
}

fn describe(layout: ImageLayout) -> String {
    format!("{} texels of {}", layout.extent.map(|side| side.to_string()).join("x"), layout.format)
}

fn encode_table(table: &Table, layout: ImageLayout) -> Result<Vec<u8>, String> {
    let format = layout.format;
    let texels = layout.size() / u64::from(layout.format.size());
    if table.count() as u64 != texels * format.components() as u64 {
        return Err(format!("expected {}, found the shape {:?}", describe(layout), table.shape));
    }
    if let Cells::Packed(scalar, bytes) = &table.cells
        && table.picture_depth.is_none_or(|depth| depth == scalar.bits)
        && packed_channel(format) == Some(*scalar)
    {
        return Ok(bytes.clone());
    }
    encode_all(format, texels, |index| component(table, index, format))
}

fn is_normalized(format: Format) -> bool {
    matches!(format.numeric(), Numeric::Unorm | Numeric::Snorm | Numeric::Srgb)
}

/// Refuses what the format would clamp. An array of the channel's own integer type holds its levels.
fn component(table: &Table, index: usize, format: Format) -> Result<u64, String> {
    let (scalar, number) = (format.scalar(), table.number(index));
    let width = format.channels()[index % format.components()].map_or(32, |channel| channel.bits as u8);
    match (&table.cells, format.numeric()) {
        _ if table.picture_depth.is_some() && scalar.kind == ScalarKind::Float => {}
        (_, Numeric::Uint | Numeric::Sint) if table.picture_depth.is_some() => {
            return table.bits(index, Scalar { bits: width, ..scalar });
        }
        (&Cells::Packed(cell, _), Numeric::Unorm) if cell == (Scalar { kind: ScalarKind::Unsigned, bits: width }) => {
            return Ok(scalar.round(number.to_f64() / cell.mask() as f64));
        }
        (_, Numeric::Uint | Numeric::Sint) => {
            let channel = Scalar { bits: width, ..scalar };
            return Number::from_bits(channel, number.to_bits(channel)?).to_bits(scalar);
        }
        (_, numeric) if is_normalized(format) => {
            let least = if numeric == Numeric::Snorm { -1.0 } else { 0.0 };
            if !(least..=1.0).contains(&number.to_f64()) {
                return Err(format!("{number} is outside {least} to 1, the range of {format}"));
            }
        }
        (_, Numeric::Sfloat) => _ = number.to_bits(Scalar { bits: width, ..scalar })?,
        (_, Numeric::Ufloat) if number.to_f64() < 0.0 => return Err(format!("{format} cannot hold {number}")),
        _ => {}
    }
    table.bits(index, scalar)
}

fn encode_all(
    format: Format,
    texels: u64,
    mut component: impl FnMut(usize) -> Result<u64, String>,
) -> Result<Vec<u8>, String> {
    let (size, count) = (format.size() as usize, format.components());
    let mut bytes = zeros(texels as usize * size);
    for (texel, bytes) in bytes.chunks_mut(size).enumerate() {
        let mut components = [0; 4];
        for (nth, bits) in components[..count].iter_mut().enumerate() {
            *bits = component(texel * count + nth).map_err(|why| format!("texel {texel}: {why}"))?;
        }
        format.encode(components, bytes);
    }
    Ok(bytes)
}
