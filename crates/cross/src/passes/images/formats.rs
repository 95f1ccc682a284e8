//! The formats of storage images.

use spirkit_spirv::ImageFormat;

/// A storage format by its name in GLSL, such as `rgba8` or `r11f_g11f_b10f`.
pub fn image_format(name: &str) -> Result<ImageFormat, String> {
    let plain = name.replace('_', "");
    let mut formats = (1..=ImageFormat::R8ui.0).map(ImageFormat);
    formats
        .find(|format| format.to_string().eq_ignore_ascii_case(&plain))
        .ok_or_else(|| "expected a format as GLSL names it, such as rgba8, rgba16f or r32ui".into())
}

/// What a storage format's components are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Float,
    Unorm,
    Snorm,
    Signed,
    Unsigned,
}

/// How many components a format has, and what they are. An unknown format has four floats.
pub fn format_components(format: ImageFormat) -> (u8, Encoding) {
    use ImageFormat as F;
    let count = match format {
        F::R32f
        | F::R16f
        | F::R16
        | F::R8
        | F::R16Snorm
        | F::R8Snorm
        | F::R64i
        | F::R32i
        | F::R16i
        | F::R8i
        | F::R64ui
        | F::R32ui
        | F::R16ui
        | F::R8ui => 1,
        F::Rg32f
        | F::Rg16f
        | F::Rg16
        | F::Rg8
        | F::Rg16Snorm
        | F::Rg8Snorm
        | F::Rg32i
        | F::Rg16i
        | F::Rg8i
        | F::Rg32ui
        | F::Rg16ui
        | F::Rg8ui => 2,
        F::R11fG11fB10f => 3,
        _ => 4,
    };
    let encoding = match format {
        F::Rgba16 | F::Rgb10A2 | F::Rgba8 | F::Rg16 | F::Rg8 | F::R16 | F::R8 => Encoding::Unorm,
        F::Rgba16Snorm | F::Rgba8Snorm | F::Rg16Snorm | F::Rg8Snorm | F::R16Snorm | F::R8Snorm => Encoding::Snorm,
        F::Rgba32i | F::Rgba16i | F::Rgba8i | F::Rg32i | F::Rg16i | F::Rg8i | F::R64i | F::R32i | F::R16i | F::R8i => {
            Encoding::Signed
        }
        F::Rgba32ui
        | F::Rgba16ui
        | F::Rgb10a2ui
        | F::Rgba8ui
        | F::Rg32ui
        | F::Rg16ui
        | F::Rg8ui
        | F::R64ui
        | F::R32ui
        | F::R16ui
        | F::R8ui => Encoding::Unsigned,
        _ => Encoding::Float,
    };
    (count, encoding)
}
