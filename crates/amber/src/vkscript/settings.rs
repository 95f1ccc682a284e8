//! VkScript's commands that set one member of a pipeline's state, under Vulkan's name for it.

use spirkit_job::image::Compare;
use spirkit_job::raster::{
    Blend, BlendFactor, ColorOutput, CullMode, DepthBias, LogicOp, PolygonMode, State, StencilOp,
};

use crate::graphics::{NO_BLENDING, blend_op, named, topology};
use crate::lexer::Lexer;
use crate::script::Graphics;
use crate::word::{Parsed, Word};

/// A draw's state, with the values of what is turned off.
pub struct Settings {
    state: State,
    depth_bias: (bool, DepthBias),
    logic_op: (bool, LogicOp),
    blend: (bool, Blend),
    write_mask: u8,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            state: Graphics::default().state,
            depth_bias: Default::default(),
            logic_op: (false, LogicOp::Clear),
            blend: (false, NO_BLENDING),
            write_mask: 0b1111,
        }
    }
}

fn if_on<T>((is_on, value): (bool, T)) -> Option<T> {
    if is_on { Some(value) } else { None }
}

impl Settings {
    pub fn state(&self) -> State {
        let mut state = State { depth_bias: if_on(self.depth_bias), ..self.state.clone() };
        state.ops.logic_op = if_on(self.logic_op);
        state.ops.colors.fill(ColorOutput { blend: if_on(self.blend), write_mask: self.write_mask });
        state
    }

    pub fn set<'a>(&mut self, name: Word<'a>, lexer: &mut Lexer<'a>) -> Parsed<()> {
        let unknown = || name.is_not("a command such as `ssbo`, `compute`, `draw` or `probe`");
        let value = lexer.next().ok_or_else(unknown)?;
        let switch = || named(value, "", &[("true", true), ("false", false)]);
        let float = || value.number().map(|number| number.to_f64() as f32);
        let byte = || value.integer::<u32>("a whole number").map(|number| number as u8);
        let compare = || named(value, "VK_COMPARE_OP_", Compare::NAMED);
        let factor = || named(value, "VK_BLEND_FACTOR_", BlendFactor::NAMED);
        let stencil_op = || named(value, "VK_STENCIL_OP_", StencilOp::NAMED);
        let (state, blend) = (&mut self.state, &mut self.blend.1);
        if let Some((face @ ("front" | "back"), member)) = name.text.split_once('.') {
            let face = usize::from(face == "back");
            let ops = &mut state.ops.stencil[face];
            let values = &mut state.stencil_values[face];
            match member {
                "failOp" => ops.fail = stencil_op()?,
                "passOp" => ops.pass = stencil_op()?,
                "depthFailOp" => ops.depth_fail = stencil_op()?,
                "compareOp" => ops.compare = compare()?,
                "compareMask" => values.compare_mask = byte()?,
                "writeMask" => values.write_mask = byte()?,
                "reference" => values.reference = byte()?,
                _ => return Err(unknown()),
            }
            return Ok(());
        }
        match name.text {
            "primitiveRestartEnable" => state.primitive_restart = switch()?,
            "depthClampEnable" => state.depth_clamp = switch()?,
            "rasterizerDiscardEnable" => state.rasterizer_discard = switch()?,
            "depthBiasEnable" => self.depth_bias.0 = switch()?,
            "logicOpEnable" => self.logic_op.0 = switch()?,
            "blendEnable" => self.blend.0 = switch()?,
            "depthTestEnable" => state.ops.depth_test = switch()?,
            "depthWriteEnable" => state.ops.depth_write = switch()?,
            "depthBoundsTestEnable" => state.ops.depth_bounds_test = switch()?,
            "stencilTestEnable" => state.ops.stencil_test = switch()?,
            "topology" => state.topology = topology(value)?,
            "polygonMode" => state.polygon_mode = named(value, "VK_POLYGON_MODE_", PolygonMode::NAMED)?,
            "frontFace" => {
                state.front_is_clockwise =
                    named(value, "VK_FRONT_FACE_", &[("clockwise", true), ("counter_clockwise", false)])?;
            }
            "cullMode" => {
                let faces = [("none", 0), ("front_bit", 1), ("back_bit", 2), ("front_and_back", 3)];
                state.cull_mode = CullMode::NAMED[usize::from(flags(value, lexer, "VK_CULL_MODE_", &faces)?)].1;
            }
            "colorWriteMask" => {
                let components = [("r_bit", 1), ("g_bit", 2), ("b_bit", 4), ("a_bit", 8)];
                self.write_mask = flags(value, lexer, "VK_COLOR_COMPONENT_", &components)?;
            }
            "logicOp" => self.logic_op.1 = named(value, "VK_LOGIC_OP_", LogicOp::NAMED)?,
            "depthCompareOp" => state.ops.depth_compare = compare()?,
            "depthBiasConstantFactor" => self.depth_bias.1.constant = float()?,
            "depthBiasClamp" => self.depth_bias.1.clamp = float()?,
            "depthBiasSlopeFactor" => self.depth_bias.1.slope = float()?,
            "lineWidth" => state.line_width = float()?,
            "minDepthBounds" => state.depth_bounds[0] = float()?,
            "maxDepthBounds" => state.depth_bounds[1] = float()?,
            "srcColorBlendFactor" => blend.color.source = factor()?,
            "dstColorBlendFactor" => blend.color.destination = factor()?,
            "srcAlphaBlendFactor" => blend.alpha.source = factor()?,
            "dstAlphaBlendFactor" => blend.alpha.destination = factor()?,
            "colorBlendOp" => blend.color.op = blend_op(value)?,
            "alphaBlendOp" => blend.alpha.op = blend_op(value)?,
            _ => return Err(unknown()),
        }
        Ok(())
    }
}

/// The rest of the command, from `first` on: names of bits, with bars between them.
fn flags<'a>(first: Word<'a>, lexer: &mut Lexer<'a>, prefix: &str, rows: &[(&str, u8)]) -> Parsed<u8> {
    let mut bits = 0;
    for word in std::iter::successors(Some(first), |_| lexer.next()) {
        for text in word.text.split('|').filter(|text| !text.is_empty()) {
            bits |= named(Word { text, ..word }, prefix, rows)?;
        }
    }
    Ok(bits)
}
