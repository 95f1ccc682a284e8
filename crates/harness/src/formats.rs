//! Image formats as arrays and pictures meet them.

use spirkit_ir::{Scalar, ScalarKind};
use spirkit_runtime::image::{Format, Numeric};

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
