//! A draw's state as a graphics pipeline.

use std::ptr;

use spirkit_job::raster::{Attribute, ColorOutput, PolygonMode, Rect, State};
use spirkit_job::{DrawPass, Error};
use vulkanalia_sys as vk;

use crate::api::{check, vulkan_format};
use crate::context::Context;
use crate::objects::Objects;

/// Refuses state that the device has no feature or format for.
pub fn check_state(context: &Context, pass: &DrawPass) -> Result<(), Error> {
    let state = &pass.state;
    let equations = state.ops.colors.iter().filter_map(|it| it.blend).flat_map(|it| [it.color, it.alpha]);
    let mut factors = equations.flat_map(|it| [it.source, it.destination]);
    let mut outputs = state.ops.colors.iter().take(pass.colors.len());
    for (is_used, feature) in [
        (state.ops.alpha_to_one, "alphaToOne"),
        (state.depth_bias.is_some_and(|bias| bias.clamp != 0.0), "depthBiasClamp"),
        (state.ops.depth_bounds_test, "depthBounds"),
        (state.depth_clamp, "depthClamp"),
        (factors.any(|it| it.vulkan() >= vk::BlendFactor::SRC1_COLOR.as_raw()), "dualSrcBlend"),
        (state.polygon_mode != PolygonMode::Fill, "fillModeNonSolid"),
        (outputs.any(|it| *it != state.ops.colors[0]), "independentBlend"),
        (pass.indices.is_some_and(|(_, size)| size == 1), "indexTypeUint8"),
        (state.ops.logic_op.is_some(), "logicOp"),
        (state.ops.sample_shading, "sampleRateShading"),
        (state.line_width != 1.0, "wideLines"),
    ] {
        if is_used && context.features.offers(&context.physical, feature) != Some(true) {
            return Err(context.lacks(format!("the feature {feature}")));
        }
    }
    for &Attribute { format, location, .. } in state.attributes.iter() {
        if !context.format_properties(format).buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
            return Err(context.lacks(format!("{format} for vertices")));
        }
        let limits = &context.physical.limits;
        let most = limits.max_vertex_input_attributes.min(limits.max_vertex_input_bindings);
        context.limit(u64::from(location) + 1, most, "vertex attributes")?;
    }
    Ok(())
}

pub fn area([width, height]: [u32; 2]) -> vk::Rect2D {
    vk::Rect2D { offset: Default::default(), extent: vk::Extent2D { width, height } }
}

fn scissor(pass: &DrawPass) -> vk::Rect2D {
    let Rect { left, top, right, bottom } = pass.state.scissor.intersection(Rect::new([0; 2], pass.size));
    let size = [right - left, bottom - top].map(|side| side.max(0) as u32);
    vk::Rect2D { offset: vk::Offset2D { x: left, y: top }, ..area(size) }
}

fn rasterization(state: &State) -> vk::PipelineRasterizationStateCreateInfo {
    let bias = state.depth_bias.unwrap_or_default();
    vk::PipelineRasterizationStateCreateInfo {
        depth_clamp_enable: state.depth_clamp.into(),
        rasterizer_discard_enable: state.rasterizer_discard.into(),
        polygon_mode: vk::PolygonMode::from_raw(state.polygon_mode.vulkan()),
        cull_mode: vk::CullModeFlags::from_bits_truncate(state.cull_mode.vulkan() as u32),
        front_face: vk::FrontFace::from_raw(state.front_is_clockwise.into()),
        depth_bias_enable: state.depth_bias.is_some().into(),
        depth_bias_constant_factor: bias.constant,
        depth_bias_clamp: bias.clamp,
        depth_bias_slope_factor: bias.slope,
        line_width: state.line_width,
        ..Default::default()
    }
}

fn tests(state: &State) -> vk::PipelineDepthStencilStateCreateInfo {
    let [front, back] = [0, 1].map(|face| {
        let (ops, values) = (state.ops.stencil[face], state.stencil_values[face]);
        vk::StencilOpState {
            fail_op: vk::StencilOp::from_raw(ops.fail.vulkan()),
            pass_op: vk::StencilOp::from_raw(ops.pass.vulkan()),
            depth_fail_op: vk::StencilOp::from_raw(ops.depth_fail.vulkan()),
            compare_op: vk::CompareOp::from_raw(ops.compare.vulkan()),
            compare_mask: values.compare_mask.into(),
            write_mask: values.write_mask.into(),
            reference: values.reference.into(),
        }
    });
    vk::PipelineDepthStencilStateCreateInfo {
        depth_test_enable: state.ops.depth_test.into(),
        depth_write_enable: state.ops.depth_write.into(),
        depth_compare_op: vk::CompareOp::from_raw(state.ops.depth_compare.vulkan()),
        depth_bounds_test_enable: state.ops.depth_bounds_test.into(),
        stencil_test_enable: state.ops.stencil_test.into(),
        front,
        back,
        min_depth_bounds: state.depth_bounds[0],
        max_depth_bounds: state.depth_bounds[1],
        ..Default::default()
    }
}

fn output(output: &ColorOutput) -> vk::PipelineColorBlendAttachmentState {
    let color_write_mask = vk::ColorComponentFlags::from_bits_truncate(output.write_mask.into());
    let Some(blend) = output.blend else {
        return vk::PipelineColorBlendAttachmentState { color_write_mask, ..Default::default() };
    };
    vk::PipelineColorBlendAttachmentState {
        blend_enable: vk::TRUE,
        src_color_blend_factor: vk::BlendFactor::from_raw(blend.color.source.vulkan()),
        dst_color_blend_factor: vk::BlendFactor::from_raw(blend.color.destination.vulkan()),
        color_blend_op: vk::BlendOp::from_raw(blend.color.op.vulkan()),
        src_alpha_blend_factor: vk::BlendFactor::from_raw(blend.alpha.source.vulkan()),
        dst_alpha_blend_factor: vk::BlendFactor::from_raw(blend.alpha.destination.vulkan()),
        alpha_blend_op: vk::BlendOp::from_raw(blend.alpha.op.vulkan()),
        color_write_mask,
    }
}

/// `rest` has the stages, the layout and the render pass. Each attribute gets a binding of its own, with its number.
pub fn pipeline(
    objects: &mut Objects,
    pass: &DrawPass,
    samples: u32,
    rest: vk::GraphicsPipelineCreateInfo,
) -> Result<vk::Pipeline, Error> {
    let (context, state) = (objects.context.clone(), &pass.state);
    let describe = |(binding, &Attribute { location, format, offset, stride, per_instance, .. }): (u32, &Attribute)| {
        (
            vk::VertexInputBindingDescription {
                binding,
                stride,
                input_rate: vk::VertexInputRate::from_raw(per_instance.into()),
            },
            vk::VertexInputAttributeDescription { location, binding, format: vulkan_format(format), offset },
        )
    };
    let (buffers, attributes): (Vec<_>, Vec<_>) = (0..).zip(state.attributes.iter()).map(describe).unzip();
    let outputs: Vec<_> = state.ops.colors.iter().take(pass.colors.len()).map(output).collect();
    let ([x, y], [width, height], [min_depth, max_depth]) =
        (state.viewport.origin, state.viewport.size, state.viewport.depths);
    let info = vk::GraphicsPipelineCreateInfo {
        vertex_input_state: &vk::PipelineVertexInputStateCreateInfo {
            vertex_binding_description_count: buffers.len() as u32,
            vertex_binding_descriptions: buffers.as_ptr(),
            vertex_attribute_description_count: attributes.len() as u32,
            vertex_attribute_descriptions: attributes.as_ptr(),
            ..Default::default()
        },
        input_assembly_state: &vk::PipelineInputAssemblyStateCreateInfo {
            topology: vk::PrimitiveTopology::from_raw(state.topology.vulkan()),
            primitive_restart_enable: state.primitive_restart.into(),
            ..Default::default()
        },
        viewport_state: &vk::PipelineViewportStateCreateInfo {
            viewport_count: 1,
            viewports: &vk::Viewport { x, y, width, height, min_depth, max_depth },
            scissor_count: 1,
            scissors: &scissor(pass),
            ..Default::default()
        },
        rasterization_state: &rasterization(state),
        multisample_state: &vk::PipelineMultisampleStateCreateInfo {
            rasterization_samples: vk::SampleCountFlags::from_bits_truncate(samples),
            sample_shading_enable: state.ops.sample_shading.into(),
            min_sample_shading: 1.0,
            sample_mask: &state.sample_mask,
            alpha_to_coverage_enable: state.ops.alpha_to_coverage.into(),
            alpha_to_one_enable: state.ops.alpha_to_one.into(),
            ..Default::default()
        },
        depth_stencil_state: &tests(state),
        color_blend_state: &vk::PipelineColorBlendStateCreateInfo {
            logic_op_enable: state.ops.logic_op.is_some().into(),
            logic_op: vk::LogicOp::from_raw(state.ops.logic_op.map_or(0, |op| op.vulkan())),
            attachment_count: outputs.len() as u32,
            attachments: outputs.as_ptr(),
            blend_constants: state.blend_constants,
            ..Default::default()
        },
        ..rest
    };
    let (api, no_cache, mut pipeline) = (&context.api, Default::default(), Default::default());
    // SAFETY: all that `info` points at outlives the call, and the new pipeline has no other owner.
    unsafe {
        let result = (api.create_graphics_pipelines)(context.device, no_cache, 1, &info, ptr::null(), &mut pipeline);
        check(result, "compile the shaders")?;
        objects.adopt(api.destroy_pipeline, pipeline);
    }
    Ok(pipeline)
}
