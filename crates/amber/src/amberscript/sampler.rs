//! `SAMPLER`.

use spirkit_job::image::{AddressMode, Border, Compare, Filter, Lod, Sampler};

use crate::lexer::Lexer;
use crate::word::Parsed;

const BORDERS: &[(&str, Border)] = &[
    ("float_transparent_black", Border::TransparentBlack),
    ("int_transparent_black", Border::TransparentBlack),
    ("float_opaque_black", Border::OpaqueBlack),
    ("int_opaque_black", Border::OpaqueBlack),
    ("float_opaque_white", Border::OpaqueWhite),
    ("int_opaque_white", Border::OpaqueWhite),
];

/// The options after the name.
pub fn parse(lexer: &mut Lexer<'_>) -> Parsed<Sampler> {
    let mut sampler = Sampler { max_lod: Lod::new(1.0), ..Sampler::default() };
    let (mut compares, mut comparison) = (false, Compare::Never);
    while let Some(option) = lexer.next() {
        match option.text {
            "MAG_FILTER" => sampler.mag_filter = lexer.choice(Filter::NAMED)?,
            "MIN_FILTER" => sampler.min_filter = lexer.choice(Filter::NAMED)?,
            "MIPMAP_MODE" => sampler.mip_filter = lexer.choice(Filter::NAMED)?,
            "LOD_BIAS" => sampler.lod_bias = Lod::new(lexer.float()? as f32),
            "MAX_ANISOTROPY" => sampler.anisotropy = anisotropy(lexer)?,
            "ADDRESS_MODE_U" => sampler.address_modes[0] = address_mode(lexer)?,
            "ADDRESS_MODE_V" => sampler.address_modes[1] = address_mode(lexer)?,
            "ADDRESS_MODE_W" => sampler.address_modes[2] = address_mode(lexer)?,
            "BORDER_COLOR" => sampler.border = lexer.choice(BORDERS)?,
            "MIN_LOD" => sampler.min_lod = Lod::new(lexer.float()? as f32),
            "MAX_LOD" => sampler.max_lod = Lod::new(lexer.float()? as f32),
            "NORMALIZED_COORDS" => sampler.unnormalized = false,
            "UNNORMALIZED_COORDS" => sampler.unnormalized = true,
            "COMPARE" => compares = lexer.switch()?,
            "COMPARE_OP" => comparison = lexer.choice(Compare::NAMED)?,
            _ => return Err(option.is_not("an option of `SAMPLER`")),
        }
    }
    if sampler.unnormalized {
        sampler.min_lod = Lod::new(0.0);
        sampler.max_lod = Lod::new(0.0);
        sampler.anisotropy = 1;
    }
    if compares {
        sampler.compare = Some(comparison);
    }
    Ok(sampler)
}

fn anisotropy(lexer: &mut Lexer<'_>) -> Parsed<u8> {
    let what = format!("a number from 1 to {}", Sampler::MAX_ANISOTROPY);
    let word = lexer.word(&what)?;
    Some(word.integer(&what)?).filter(|it| (1..=Sampler::MAX_ANISOTROPY).contains(it)).ok_or_else(|| word.is_not(&what))
}

/// Amber has two spellings of one.
fn address_mode(lexer: &mut Lexer<'_>) -> Parsed<AddressMode> {
    if lexer.eat("mirrored_clamp_to_edge") {
        Ok(AddressMode::MirrorClampToEdge)
    } else {
        lexer.choice(AddressMode::NAMED)
    }
}
