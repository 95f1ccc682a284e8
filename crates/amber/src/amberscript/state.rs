//! A graphics pipeline's fixed-function state. Amber can set only part of it; the rest is here for the driver's dumps.

use spirkit_job::image::Compare;
use spirkit_job::raster::{
    BlendFactor, CullMode, DepthBias, LogicOp, MAX_COLOR_ATTACHMENTS, PolygonMode, Rect, State, StencilOp, Viewport,
};

use crate::graphics::{NO_BLENDING, blend_op};
use crate::lexer::Lexer;
use crate::word::{Parsed, Word};

/// A line or a block of a pipeline that starts with `first`.
pub fn option(lexer: &mut Lexer<'_>, state: &mut State, first: Word<'_>) -> Parsed<()> {
    match first.text {
        "POLYGON_MODE" => state.polygon_mode = lexer.choice(PolygonMode::NAMED)?,
        "DEPTH" => depth(lexer, state, first)?,
        "STENCIL" => stencil(lexer, state, first)?,
        "BLEND" => blend(lexer, state, first)?,
        "PRIMITIVE_RESTART" => state.primitive_restart = lexer.switch()?,
        "SCISSOR" => {
            let corner = [lexer.integer("a column")?, lexer.integer("a row")?];
            lexer.keyword("SIZE")?;
            state.scissor = Rect::new(corner, [lexer.integer("a width")?, lexer.integer("a height")?]);
        }
        "RASTERIZER_DISCARD" => state.rasterizer_discard = lexer.switch()?,
        "CULL_MODE" => state.cull_mode = lexer.choice(CullMode::NAMED)?,
        "FRONT_FACE" => {
            state.front_is_clockwise = lexer.choice(&[("clockwise", true), ("counter_clockwise", false)])?
        }
        "LINE_WIDTH" => state.line_width = lexer.float()? as f32,
        "SAMPLE_MASK" => state.sample_mask = lexer.integer("a bit for each sample")?,
        "SAMPLE_SHADING" => state.ops.sample_shading = lexer.switch()?,
        "ALPHA_TO_COVERAGE" => state.ops.alpha_to_coverage = lexer.switch()?,
        "ALPHA_TO_ONE" => state.ops.alpha_to_one = lexer.switch()?,
        "LOGIC_OP" => state.ops.logic_op = Some(lexer.choice(LogicOp::NAMED)?),
        "BLEND_CONSTANTS" => {
            for constant in &mut state.blend_constants {
                *constant = lexer.float()? as f32;
            }
        }
        "COLOR_WRITE_MASK" => {
            let outputs = locations(lexer)?;
            let mask = lexer.integer::<u8>("a bit for each channel")?;
            state.ops.colors[outputs].iter_mut().for_each(|output| output.write_mask = mask & 0b1111);
        }
        _ => return Err(first.is_not("`ATTACH`, `BIND`, `VERTEX_DATA`, `DEPTH`, `END` or another part of a pipeline")),
    }
    Ok(())
}

/// The number that follows `LOCATION`.
pub fn color_location(lexer: &mut Lexer<'_>) -> Parsed<u32> {
    let word = lexer.word("a location")?;
    let location = word.integer::<u32>("a location")?;
    if location as usize >= MAX_COLOR_ATTACHMENTS {
        return Err(word.is_not(&format!("a location below {MAX_COLOR_ATTACHMENTS}")));
    }
    Ok(location)
}

/// The one that is named, or else all.
fn locations(lexer: &mut Lexer<'_>) -> Parsed<std::ops::Range<usize>> {
    if !lexer.eat("LOCATION") {
        return Ok(0..MAX_COLOR_ATTACHMENTS);
    }
    let location = color_location(lexer)? as usize;
    Ok(location..location + 1)
}

fn after(lexer: &mut Lexer<'_>, keyword: &str) -> Parsed<f32> {
    lexer.keyword(keyword)?;
    Ok(lexer.float()? as f32)
}

pub fn pair(lexer: &mut Lexer<'_>, keyword: &str) -> Parsed<[f32; 2]> {
    Ok([after(lexer, keyword)?, lexer.float()? as f32])
}

pub fn viewport(lexer: &mut Lexer<'_>) -> Parsed<Viewport> {
    let origin = [lexer.float()? as f32, lexer.float()? as f32];
    let mut viewport = Viewport { origin, size: pair(lexer, "SIZE")?, depths: [0.0, 1.0] };
    while let Some(option) = lexer.next() {
        viewport.depths[option.choice(&[("MIN_DEPTH", 0), ("MAX_DEPTH", 1)])?] = lexer.float()? as f32;
    }
    Ok(viewport)
}

fn depth(lexer: &mut Lexer<'_>, state: &mut State, opener: Word<'_>) -> Parsed<()> {
    while let Some(option) = lexer.next_in_block(opener)? {
        match option.text {
            "TEST" => state.ops.depth_test = lexer.switch()?,
            "WRITE" => state.ops.depth_write = lexer.switch()?,
            "COMPARE_OP" => state.ops.depth_compare = lexer.choice(Compare::NAMED)?,
            "CLAMP" => state.depth_clamp = lexer.switch()?,
            "BOUNDS_TEST" => state.ops.depth_bounds_test = lexer.switch()?,
            "BOUNDS" => state.depth_bounds = [after(lexer, "min")?, after(lexer, "max")?],
            "BIAS" => {
                let constant = after(lexer, "constant")?;
                let clamp = after(lexer, "clamp")?;
                let slope = after(lexer, "slope")?;
                state.depth_bias = Some(DepthBias { constant, clamp, slope });
            }
            _ => return Err(option.is_not("`TEST`, `WRITE`, `COMPARE_OP`, `CLAMP`, `BOUNDS`, `BIAS` or `END`")),
        }
    }
    Ok(())
}

fn stencil(lexer: &mut Lexer<'_>, state: &mut State, opener: Word<'_>) -> Parsed<()> {
    let [first, last] = lexer.choice(&[("front", [0, 0]), ("back", [1, 1]), ("front_and_back", [0, 1])])?;
    while let Some(option) = lexer.next_in_block(opener)? {
        let value = lexer.word("a value")?;
        for face in first..=last {
            let ops = &mut state.ops.stencil[face];
            let values = &mut state.stencil_values[face];
            let byte = || value.integer::<u32>("a whole number").map(|number| number as u8);
            match option.text {
                "TEST" => state.ops.stencil_test = value.choice(&[("on", true), ("off", false)])?,
                "FAIL_OP" => ops.fail = value.choice(StencilOp::NAMED)?,
                "PASS_OP" => ops.pass = value.choice(StencilOp::NAMED)?,
                "DEPTH_FAIL_OP" => ops.depth_fail = value.choice(StencilOp::NAMED)?,
                "COMPARE_OP" => ops.compare = value.choice(Compare::NAMED)?,
                "COMPARE_MASK" => values.compare_mask = byte()?,
                "WRITE_MASK" => values.write_mask = byte()?,
                "REFERENCE" => values.reference = byte()?,
                _ => return Err(option.is_not("an option of `STENCIL`, or `END`")),
            }
        }
    }
    Ok(())
}

fn blend(lexer: &mut Lexer<'_>, state: &mut State, opener: Word<'_>) -> Parsed<()> {
    let outputs = &mut state.ops.colors[locations(lexer)?];
    let mut blend = outputs[0].blend.unwrap_or(NO_BLENDING);
    while let Some(option) = lexer.next_in_block(opener)? {
        match option.text {
            "SRC_COLOR_FACTOR" => blend.color.source = lexer.choice(BlendFactor::NAMED)?,
            "DST_COLOR_FACTOR" => blend.color.destination = lexer.choice(BlendFactor::NAMED)?,
            "COLOR_OP" => blend.color.op = blend_op(lexer.word("an operation")?)?,
            "SRC_ALPHA_FACTOR" => blend.alpha.source = lexer.choice(BlendFactor::NAMED)?,
            "DST_ALPHA_FACTOR" => blend.alpha.destination = lexer.choice(BlendFactor::NAMED)?,
            "ALPHA_OP" => blend.alpha.op = blend_op(lexer.word("an operation")?)?,
            _ => return Err(option.is_not("an option of `BLEND`, or `END`")),
        }
    }
    outputs.iter_mut().for_each(|output| output.blend = Some(blend));
    Ok(())
}
