//! Image formats as arrays and pictures meet them.

use spirkit_ir::{Scalar, ScalarKind};
use spirkit_runtime::image::{Format, Numeric};

/// A picture's levels are what an sRGB format stores, not what it decodes to.
pub(crate) fn without_transfer(format: Format) -> Format {
    Format::from_name(&format.name().replace("SRGB", "UNORM")).unwrap_or(format)
}

/// The format whose channels, from red on, all have these bits, such as `R16G16_SFLOAT`.
pub(crate) fn plain_format(channels: usize, bits: u8, numeric: &str) -> Option<Format> {
    let name: String = "RGBA".chars().take(channels).map(|letter| format!("{letter}{bits}")).collect();
    Format::from_name(&format!("{name}_{numeric}"))
}

/// The type of which a format's texels are a plain array. Normalised channels count as their levels.
pub(crate) fn packed_channel(format: Format) -> Option<Scalar> {
    let (kind, numeric) = match format.numeric() {
        Numeric::Unorm => (ScalarKind::Unsigned, "UNORM"),
        Numeric::Uint => (ScalarKind::Unsigned, "UINT"),
        Numeric::Sint => (ScalarKind::Signed, "SINT"),
        Numeric::Sfloat => (ScalarKind::Float, "SFLOAT"),
        _ => return None,
    };
    let bits = format.channels()[0]?.bits as u8;
    (plain_format(format.components(), bits, numeric) == Some(format)).then_some(Scalar { kind, bits })
}
