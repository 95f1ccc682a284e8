//! What the tests that draw share: pipelines, and small pictures of unsigned integers.

use std::ffi::CStr;
use std::ptr::null;

use vulkanalia_sys as vk;

use super::Gpu;
use super::images::{ALL, GENERAL, extent, image_of};
use super::vulkan::{compile_source, next};

pub const GRAPHICS: vk::PipelineBindPoint = vk::PipelineBindPoint::GRAPHICS;
pub const FORMAT: vk::Format = vk::Format::R32_UINT;
pub const SIDE: u32 = 2;
pub const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: SIDE, height: SIDE } };
pub const TOP_ROW: vk::Rect2D = vk::Rect2D { extent: vk::Extent2D { width: SIDE, height: 1 }, ..AREA };
/// A picture has two layers.
pub const BOTH_VIEWS: u32 = 0b11;
pub const CLEARED: vk::ClearValue = vk::ClearValue { color: vk::ClearColorValue { uint32: [9; 4] } };

/// A module of two shaders: `corner` covers the picture with a clockwise triangle, and `shade` returns what `body` does.
pub fn shaders(body: &str) -> Vec<u32> {
    compile_source(&format!(
        "@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
            return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1);
        }}
        @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) u32 {{
            let pixel = vec2u(at.xy);
            {body}
        }}"
    ))
}

/// A pipeline of triangle lists with one colour attachment.
pub struct Recipe<'a> {
    /// The vertex shader and the fragment shader, each with its entry point.
    pub stages: [(&'a [u32], &'a CStr); 2],
    pub layout: vk::PipelineLayout,
    /// With none it is for dynamic rendering, of these views.
    pub render_pass: vk::RenderPass,
    pub subpass: u32,
    pub view_mask: u32,
    pub vertex_input: vk::PipelineVertexInputStateCreateInfo,
    pub dynamic: &'a [vk::DynamicState],
}

impl<'a> Recipe<'a> {
    /// `code` is from [`shaders`].
    pub fn new(code: &'a [u32], layout: vk::PipelineLayout) -> Self {
        Self {
            stages: [(code, c"corner"), (code, c"shade")],
            layout,
            render_pass: Default::default(),
            subpass: 0,
            view_mask: BOTH_VIEWS,
            vertex_input: Default::default(),
            dynamic: &[vk::DynamicState::SCISSOR],
        }
    }

    pub fn create(&self, gpu: &Gpu) -> vk::Pipeline {
        self.create_with(gpu, |_| {})
    }

    /// `change` has the last word on the pipeline's description.
    pub fn create_with(&self, gpu: &Gpu, change: impl FnOnce(&mut vk::GraphicsPipelineCreateInfo)) -> vk::Pipeline {
        let stage = |at: usize, stage| {
            let (code_size, code) = (size_of_val(self.stages[at].0), self.stages[at].0.as_ptr());
            let module = create!(gpu, PFN_vkCreateShaderModule, ShaderModuleCreateInfo { code_size, code });
            info!(PipelineShaderStageCreateInfo { stage, module, name: self.stages[at].1.as_ptr() })
        };
        let stages = [stage(0, vk::ShaderStageFlags::VERTEX), stage(1, vk::ShaderStageFlags::FRAGMENT)];
        let rendering = info!(PipelineRenderingCreateInfo {
            view_mask: self.view_mask,
            color_attachment_count: 1,
            color_attachment_formats: &FORMAT
        });
        let viewport = info!(Viewport { width: SIDE as f32, height: SIDE as f32, max_depth: 1.0 });
        let output = info!(PipelineColorBlendAttachmentState { color_write_mask: vk::ColorComponentFlags::all() });
        let mut wanted = info!(GraphicsPipelineCreateInfo {
            next: next(&rendering),
            stage_count: 2,
            stages: stages.as_ptr(),
            vertex_input_state: &self.vertex_input,
            input_assembly_state: &info!(PipelineInputAssemblyStateCreateInfo {
                topology: vk::PrimitiveTopology::TRIANGLE_LIST
            }),
            viewport_state: &info!(PipelineViewportStateCreateInfo {
                viewport_count: 1,
                viewports: &viewport,
                scissor_count: 1
            }),
            rasterization_state: &info!(PipelineRasterizationStateCreateInfo { line_width: 1.0 }),
            multisample_state: &info!(PipelineMultisampleStateCreateInfo {
                rasterization_samples: vk::SampleCountFlags::_1
            }),
            color_blend_state: &info!(PipelineColorBlendStateCreateInfo { attachment_count: 1, attachments: &output }),
            dynamic_state: &info!(PipelineDynamicStateCreateInfo {
                dynamic_state_count: self.dynamic.len() as u32,
                dynamic_states: self.dynamic.as_ptr()
            }),
            layout: self.layout,
            render_pass: self.render_pass,
            subpass: self.subpass,
        });
        change(&mut wanted);
        let mut handle = Default::default();
        ok!(PFN_vkCreateGraphicsPipelines(gpu.device, Default::default(), 1, &wanted, null(), &mut handle));
        stages.iter().for_each(|stage| call!(PFN_vkDestroyShaderModule(gpu.device, stage.module, null())));
        handle
    }
}

pub fn target(gpu: &Gpu) -> (vk::Image, vk::ImageView) {
    use vk::ImageUsageFlags as Usage;
    let usage = Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT | Usage::TRANSFER_SRC;
    let (image_type, format, extent, samples) =
        (vk::ImageType::_2D, FORMAT, extent(SIDE, SIDE), vk::SampleCountFlags::_1);
    let info = info!(ImageCreateInfo { image_type, format, extent, mip_levels: 1, array_layers: 2, samples, usage });
    let (image, view_type) = (image_of(gpu, info, ALL), vk::ImageViewType::_2D_ARRAY);
    (
        image,
        create!(gpu, PFN_vkCreateImageView, ImageViewCreateInfo { image, view_type, format, subresource_range: ALL }),
    )
}

pub fn bind(commands: vk::CommandBuffer, pipeline: vk::Pipeline, scissor: vk::Rect2D) {
    call!(PFN_vkCmdBindPipeline(commands, GRAPHICS, pipeline));
    call!(PFN_vkCmdSetScissor(commands, 0, 1, &scissor));
}

pub fn draw(commands: vk::CommandBuffer, pipeline: vk::Pipeline, scissor: vk::Rect2D) {
    bind(commands, pipeline, scissor);
    call!(PFN_vkCmdDraw(commands, 3, 1, 0, 0));
}

/// A pass of dynamic rendering that clears both views.
pub fn render(commands: vk::CommandBuffer, image_view: vk::ImageView, draws: impl FnOnce()) {
    render_with(commands, image_view, Default::default(), draws);
}

pub fn render_with(
    commands: vk::CommandBuffer,
    image_view: vk::ImageView,
    flags: vk::RenderingFlags,
    draws: impl FnOnce(),
) {
    let (image_layout, load_op, clear_value) = (GENERAL, vk::AttachmentLoadOp::CLEAR, CLEARED);
    let color = info!(RenderingAttachmentInfo { image_view, image_layout, load_op, clear_value });
    let pass = info!(RenderingInfo {
        flags,
        render_area: AREA,
        view_mask: BOTH_VIEWS,
        color_attachment_count: 1,
        color_attachments: &color
    });
    call!(PFN_vkCmdBeginRendering(commands, &pass));
    draws();
    call!(PFN_vkCmdEndRendering(commands));
}
