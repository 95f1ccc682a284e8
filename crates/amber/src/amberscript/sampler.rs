//! `SAMPLER`.

use spirkit_job::image::{AddressMode, Border, Compare, Filter, Lod, Sampler};

use crate::lexer::{Lexer, Parsed};

const FILTERS: &[(&str, Filter)] = &[("nearest", Filter::Nearest), ("linear", Filter::Linear)];

const ADDRESS_MODES: &[(&str, AddressMode)] = &[
    ("repeat", AddressMode::Repeat),
    ("mirrored_repeat", AddressMode::MirroredRepeat),
    ("clamp_to_edge", AddressMode::ClampToEdge),
    ("clamp_to_border", AddressMode::ClampToBorder),
    ("mirror_clamp_to_edge", AddressMode::MirrorClampToEdge),
    ("mirrored_clamp_to_edge", AddressMode::MirrorClampToEdge),
];

const BORDERS: &[(&str, Border)] = &[
    ("float_transparent_black", Border::TransparentBlack),
    ("int_transparent_black", Border::TransparentBlack),
    ("float_opaque_black", Border::OpaqueBlack),
    ("int_opaque_black", Border::OpaqueBlack),
    ("float_opaque_white", Border::OpaqueWhite),
    ("int_opaque_white", Border::OpaqueWhite),
];

const COMPARISONS: &[(&str, Compare)] = &[
    ("never", Compare::Never),
    ("less", Compare::Less),
    ("equal", Compare::Equal),
    ("less_or_equal", Compare::LessOrEqual),
    ("greater", Compare::Greater),
    ("not_equal", Compare::NotEqual),
    ("greater_or_equal", Compare::GreaterOrEqual),
    ("always", Compare::Always),
];

/// The options after the name.
pub fn parse(lexer: &mut Lexer<'_>) -> Parsed<Sampler> {
    let mut sampler = Sampler { max_lod: Lod::new(1.0), ..Sampler::default() };
    let (mut compares, mut comparison) = (false, Compare::Never);
    while let Some(option) = lexer.next() {
        match option.text {
            "MAG_FILTER" => sampler.mag_filter = lexer.choice(FILTERS)?,
            "MIN_FILTER" => sampler.min_filter = lexer.choice(FILTERS)?,
            "MIPMAP_MODE" => sampler.mip_filter = lexer.choice(FILTERS)?,
            "LOD_BIAS" => sampler.lod_bias = Lod::new(lexer.float()? as f32),
            "ADDRESS_MODE_U" => sampler.address_modes[0] = lexer.choice(ADDRESS_MODES)?,
            "ADDRESS_MODE_V" => sampler.address_modes[1] = lexer.choice(ADDRESS_MODES)?,
            "ADDRESS_MODE_W" => sampler.address_modes[2] = lexer.choice(ADDRESS_MODES)?,
            "BORDER_COLOR" => sampler.border = lexer.choice(BORDERS)?,
            "MIN_LOD" => sampler.min_lod = Lod::new(lexer.float()? as f32),
            "MAX_LOD" => sampler.max_lod = Lod::new(lexer.float()? as f32),
            "NORMALIZED_COORDS" => sampler.unnormalized = false,
            "UNNORMALIZED_COORDS" => sampler.unnormalized = true,
            "COMPARE" => compares = lexer.switch()?,
            "COMPARE_OP" => comparison = lexer.choice(COMPARISONS)?,
            _ => return Err(option.is_not("an option of `SAMPLER`")),
        }
    }
    if sampler.unnormalized {
        (sampler.min_lod, sampler.max_lod) = (Lod::new(0.0), Lod::new(0.0));
    }
    Ok(Sampler { compare: compares.then_some(comparison), ..sampler })
}
