//! Image formats as arrays and pictures meet them.

use std::borrow::Cow;

use spirkit_data::ScalarExt;
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_runtime::image::{Format, ImageLayout, Numeric};

/// A picture's levels are what an sRGB format stores, not what it decodes to.
pub(crate) fn without_transfer(format: Format) -> Format {
    Format::from_name(&format.name().replace("SRGB", "UNORM")).unwrap_or(format)
}

/// The format whose channels, from red on, all have these bits, such as `R16G16_SFLOAT`.
pub(crate) fn plain_format(channels: usize, bits: u8, numeric: Numeric) -> Option<Format> {
    let name: String = "RGBA".chars().take(channels).map(|letter| format!("{letter}{bits}")).collect();
    Format::from_name(&format!("{name}_{}", numeric.name()))
}

/// The kind of channel that holds such numbers as they are.
pub(crate) fn numeric_for(kind: ScalarKind) -> Numeric {
    match kind {
        ScalarKind::Float => Numeric::Sfloat,
        ScalarKind::Signed => Numeric::Sint,
        ScalarKind::Unsigned | ScalarKind::Bool => Numeric::Uint,
    }
}

/// The type of which a format's texels are a plain array. Normalised channels count as their levels.
pub(crate) fn packed_channel(format: Format) -> Option<Scalar> {
    let kind = match format.numeric() {
        Numeric::Unorm | Numeric::Uint => ScalarKind::Unsigned,
        Numeric::Sint => ScalarKind::Signed,
        Numeric::Sfloat => ScalarKind::Float,
        _ => return None,
    };
    let bits = format.channels()[0]?.bits as u8;
    (plain_format(format.components(), bits, format.numeric()) == Some(format)).then_some(Scalar { kind, bits })
}

/// The components of the first level, each as the format's own scalar.
pub(crate) fn decode_texels(image: ImageLayout, format: Format, stored: &[u8]) -> Cow<'_, [u8]> {
    let (scalar, stored) = (format.scalar(), &stored[..image.offset(1, 0) as usize]);
    match packed_channel(format) {
        Some(channel) if channel == scalar => stored.into(),
        // Each level is decoded once, where there are fewer of them than of components.
        Some(channel) if channel.bits <= 16 && stored.len() > 1 << channel.bits => {
            let texel = |level: u64| u128::from(level).to_le_bytes();
            let decoded: Vec<_> = (0..=channel.mask()).map(|level| format.decode(&texel(level))[0] as u32).collect();
            let levels = stored.chunks_exact(channel.size()).map(|level| channel.load(level, 0) as usize);
            levels.map(|level| decoded[level].to_le_bytes()).collect::<Vec<_>>().into_flattened().into()
        }
        _ => decode_each(format, stored).into(),
    }
}

fn decode_each(format: Format, stored: &[u8]) -> Vec<u8> {
    let (size, components) = (format.scalar().size(), format.components());
    let mut decoded = Vec::new();
    for texel in stored.chunks(format.size() as usize) {
        format.decode(texel)[..components].iter().for_each(|bits| decoded.extend(&bits.to_le_bytes()[..size]));
    }
    decoded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_ways_to_decode_agree_with_the_plain_one() {
        for format in (1..128).filter_map(Format::from_vulkan).filter(|&it| packed_channel(it).is_some()) {
            let extent = [70_000 / format.size(), 1, 1];
            let image = ImageLayout { format, extent, layers: 1, levels: 1, samples: 1 };
            let stored: Vec<u8> = (0..image.size()).map(|at| (at.wrapping_mul(0x9e37_79b9) >> 13) as u8).collect();
            assert!(decode_texels(image, format, &stored) == decode_each(format, &stored), "{format}");
        }
    }
}
