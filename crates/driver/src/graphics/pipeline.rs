//! The fixed-function part of a graphics pipeline.
//!
//! Vulkan lets a pointer dangle where its state has no effect, so each is followed only where it has.

use std::sync::{Arc, OnceLock};

use spirkit_raster::{
    Attribute, Blend, BlendFactor, BlendOp, ColorOutput, DepthBias, Equation, FragmentOps, LogicOp, PolygonMode, State,
    StencilValues,
};
use vulkanalia_sys::{self as vk, DynamicState as Dynamic};

use super::dynamic::{self, Settings};
use super::{known, rect};
use crate::ffi::{In, Status};
use crate::output;
use crate::physical::{MAX_VERTEX_BUFFERS, formats};
use crate::run::CompiledStages;

pub struct Graphics {
    settings: Settings,
    dynamic: Vec<Dynamic>,
    /// It counts only in a pass with no attachment.
    pub samples: u32,
    /// Made by the first draw.
    pub compiled: OnceLock<CompiledStages>,
}

type Info<'a> = In<'a, vk::GraphicsPipelineCreateInfo>;

impl Graphics {
    pub fn new(info: Info) -> Status<Self> {
        let dynamic =
            optional!(info.dynamic_state).into_iter().flat_map(|it| get!(it.dynamic_states[dynamic_state_count]));
        let dynamic: Vec<Dynamic> = dynamic.map(|kind| *kind).collect();
        if let Some(kind) = dynamic.iter().find(|&&kind| !Settings::default().take(kind, &Settings::default())) {
            return output::fail(format_args!("the dynamic state {kind:?} is not supported"));
        }
        let mut this = Self { settings: Settings::default(), dynamic, samples: 1, compiled: OnceLock::new() };
        this.read_input(info)?;
        this.read_rasterization(get!(info.rasterization_state))?;
        if this.settings.state.rasterizer_discard && !this.dynamic.contains(&Dynamic::RASTERIZER_DISCARD_ENABLE) {
            return Ok(this);
        }
        optional!(info.viewport_state).inspect(|&viewports| this.read_viewport(viewports));
        optional!(info.multisample_state).inspect(|&multisample| this.read_multisample(multisample));
        let (has_colors, has_depth_or_stencil) = attachments(info);
        if has_depth_or_stencil && let Some(tests) = optional!(info.depth_stencil_state) {
            read_tests(&mut this.settings.state, &tests);
        }
        if has_colors && let Some(blending) = optional!(info.color_blend_state) {
            this.settings.state.blend_constants = blending.blend_constants;
            read_blending(&mut this.settings.state.ops, blending)?;
        }
        Ok(this)
    }

    /// With what commands have set, where the pipeline leaves it to them.
    pub fn state(&self, set: &Settings) -> Arc<State> {
        let mut settings = self.settings.clone();
        self.dynamic.iter().for_each(|&kind| _ = settings.take(kind, set));
        Arc::new(settings.into_state())
    }

    fn read_input(&mut self, info: Info) -> Status {
        let (input, assembly) = (get!(info.vertex_input_state), get!(info.input_assembly_state));
        let buffers = get!(input.vertex_binding_descriptions[vertex_binding_description_count]);
        let describe = |it: In<vk::VertexInputAttributeDescription>| {
            let buffer = buffers.clone().find(|buffer| buffer.binding == it.binding);
            let Some(buffer) = buffer.filter(|buffer| (buffer.binding as usize) < MAX_VERTEX_BUFFERS) else {
                return output::fail("a vertex attribute names a binding that its pipeline lacks");
            };
            let Some(format) = formats::of_vertices(it.format) else {
                return output::fail(format_args!("the format {:?} is not supported for vertices", it.format));
            };
            let (location, offset, per_instance) =
                (it.location, it.offset, buffer.input_rate == vk::VertexInputRate::INSTANCE);
            Ok(Attribute { location, format, buffer: it.binding, offset, stride: buffer.stride, per_instance })
        };
        let attributes = get!(input.vertex_attribute_descriptions[vertex_attribute_description_count]);
        let state = &mut self.settings.state;
        state.attributes = attributes.map(describe).collect::<Status<_>>()?;
        state.topology = dynamic::topology(assembly.topology)?;
        state.primitive_restart = assembly.primitive_restart_enable != vk::FALSE;
        Ok(())
    }

    fn read_rasterization(&mut self, it: In<vk::PipelineRasterizationStateCreateInfo>) -> Status {
        let Settings { state, depth_bias, has_depth_bias, .. } = &mut self.settings;
        state.depth_clamp = it.depth_clamp_enable != vk::FALSE;
        state.rasterizer_discard = it.rasterizer_discard_enable != vk::FALSE;
        state.polygon_mode = known(PolygonMode::from_vulkan(it.polygon_mode.as_raw()), "a polygon mode")?;
        state.cull_mode = dynamic::cull_mode(it.cull_mode);
        state.front_is_clockwise = it.front_face == vk::FrontFace::CLOCKWISE;
        state.line_width = it.line_width;
        *has_depth_bias = it.depth_bias_enable != vk::FALSE;
        *depth_bias = DepthBias {
            constant: it.depth_bias_constant_factor,
            clamp: it.depth_bias_clamp,
            slope: it.depth_bias_slope_factor,
        };
        Ok(())
    }

    fn read_viewport(&mut self, it: In<vk::PipelineViewportStateCreateInfo>) {
        let is_fixed = |kinds: [Dynamic; 2]| !kinds.iter().any(|kind| self.dynamic.contains(kind));
        if is_fixed([Dynamic::VIEWPORT, Dynamic::VIEWPORT_WITH_COUNT])
            && let Some(first) = get!(it.viewports[viewport_count]).next()
        {
            self.settings.state.viewport = dynamic::viewport(*first);
        }
        if is_fixed([Dynamic::SCISSOR, Dynamic::SCISSOR_WITH_COUNT])
            && let Some(first) = get!(it.scissors[scissor_count]).next()
        {
            self.settings.state.scissor = rect(*first);
        }
    }

    fn read_multisample(&mut self, it: In<vk::PipelineMultisampleStateCreateInfo>) {
        let state = &mut self.settings.state;
        self.samples = it.rasterization_samples.bits();
        state.sample_mask = it.part(|it| &it.sample_mask).items().slice(1).first().copied().unwrap_or(u32::MAX);
        state.ops.sample_shading =
            it.sample_shading_enable != vk::FALSE && it.min_sample_shading * self.samples as f32 > 1.0;
        state.ops.alpha_to_coverage = it.alpha_to_coverage_enable != vk::FALSE;
        state.ops.alpha_to_one = it.alpha_to_one_enable != vk::FALSE;
    }
}

/// Whether it is made for colour attachments, and for a depth or stencil one.
fn attachments(info: Info) -> (bool, bool) {
    if let Some(pass) = optional!(info.render_pass) {
        return pass.subpasses.get(info.subpass as usize).map_or((false, false), |subpass| subpass.has_attachments());
    }
    chained!(info, PipelineRenderingCreateInfo).map_or((false, false), |it| {
        let formats = [it.depth_attachment_format, it.stencil_attachment_format];
        (it.color_attachment_count > 0, formats != [vk::Format::UNDEFINED; 2])
    })
}

fn read_tests(state: &mut State, it: &vk::PipelineDepthStencilStateCreateInfo) {
    let ops = &mut state.ops;
    ops.depth_test = it.depth_test_enable != vk::FALSE;
    ops.depth_write = it.depth_write_enable != vk::FALSE;
    ops.depth_compare = dynamic::compare(it.depth_compare_op);
    ops.depth_bounds_test = it.depth_bounds_test_enable != vk::FALSE;
    ops.stencil_test = it.stencil_test_enable != vk::FALSE;
    let faces = [it.front, it.back];
    ops.stencil = faces.map(|it| dynamic::stencil_face([it.fail_op, it.pass_op, it.depth_fail_op], it.compare_op));
    state.depth_bounds = [it.min_depth_bounds, it.max_depth_bounds];
    state.stencil_values = faces.map(|it| StencilValues {
        compare_mask: it.compare_mask as u8,
        write_mask: it.write_mask as u8,
        reference: it.reference as u8,
    });
}

fn read_blending(ops: &mut FragmentOps, info: In<vk::PipelineColorBlendStateCreateInfo>) -> Status {
    if info.logic_op_enable != vk::FALSE {
        ops.logic_op = Some(known(LogicOp::from_vulkan(info.logic_op.as_raw()), "a logical operation")?);
    }
    for (output, it) in ops.colors.iter_mut().zip(get!(info.attachments[attachment_count])) {
        *output = ColorOutput { blend: None, write_mask: it.color_write_mask.bits() as u8 };
        if it.blend_enable != vk::FALSE {
            let color = equation(it.src_color_blend_factor, it.dst_color_blend_factor, it.color_blend_op)?;
            let alpha = equation(it.src_alpha_blend_factor, it.dst_alpha_blend_factor, it.alpha_blend_op)?;
            output.blend = Some(Blend { color, alpha });
        }
    }
    Ok(())
}

fn equation(source: vk::BlendFactor, destination: vk::BlendFactor, op: vk::BlendOp) -> Status<Equation> {
    let factor = |factor: vk::BlendFactor| known(BlendFactor::from_vulkan(factor.as_raw()), "a blend factor");
    let op = known(BlendOp::from_vulkan(op.as_raw()), "a blend operation")?;
    Ok(Equation { source: factor(source)?, destination: factor(destination)?, op })
}
