//! Passes, graphics pipelines and draws.

use std::ptr::null;

use vulkanalia_sys as vk;

use super::images::{ALL, GENERAL, download, extent, image_of};
use super::vulkan::{compile_source, next};
use super::{Gpu, exec, passes};

const FORMAT: vk::Format = vk::Format::R32_UINT;
const SIDE: u32 = 2;
const AREA: vk::Rect2D =
    vk::Rect2D { offset: vk::Offset2D { x: 0, y: 0 }, extent: vk::Extent2D { width: SIDE, height: SIDE } };
const VIEWS: u32 = 0b11;
const CLEARED: vk::ClearValue = vk::ClearValue { color: vk::ClearColorValue { uint32: [9; 4] } };

/// It covers the picture, in both views, and its fragments are what `body` returns. With no `render_pass` it is for
/// dynamic rendering.
fn pipeline(gpu: &Gpu, render_pass: vk::RenderPass, body: &str) -> vk::Pipeline {
    let code = compile_source(&format!(
        "@vertex fn corner(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {{
            return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1);
        }}
        @fragment fn shade(@builtin(position) at: vec4f) -> @location(0) u32 {{
            let pixel = vec2u(at.xy);
            {body}
        }}"
    ));
    let module = create!(
        gpu,
        PFN_vkCreateShaderModule,
        ShaderModuleCreateInfo { code_size: size_of_val(&*code), code: code.as_ptr() }
    );
    let stages = [(vk::ShaderStageFlags::VERTEX, c"corner"), (vk::ShaderStageFlags::FRAGMENT, c"shade")]
        .map(|(stage, name)| info!(PipelineShaderStageCreateInfo { stage, module, name: name.as_ptr() }));
    let rendering = info!(PipelineRenderingCreateInfo {
        view_mask: VIEWS,
        color_attachment_count: 1,
        color_attachment_formats: &FORMAT
    });
    let viewport = info!(Viewport { width: SIDE as f32, height: SIDE as f32, max_depth: 1.0 });
    let output = info!(PipelineColorBlendAttachmentState { color_write_mask: vk::ColorComponentFlags::all() });
    let wanted = info!(GraphicsPipelineCreateInfo {
        next: next(&rendering),
        stage_count: 2,
        stages: stages.as_ptr(),
        vertex_input_state: &Default::default(),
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
            dynamic_state_count: 1,
            dynamic_states: &vk::DynamicState::SCISSOR
        }),
        layout: gpu.push_layout(&[]),
        render_pass,
    });
    let mut handle = Default::default();
    ok!(PFN_vkCreateGraphicsPipelines(gpu.device, Default::default(), 1, &wanted, null(), &mut handle));
    gpu.name(handle, c"paint");
    handle
}

fn target(gpu: &Gpu) -> (vk::Image, vk::ImageView) {
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
    let (image_type, format, extent, samples) =
        (vk::ImageType::_2D, FORMAT, extent(SIDE, SIDE), vk::SampleCountFlags::_1);
    let info = info!(ImageCreateInfo { image_type, format, extent, mip_levels: 1, array_layers: 2, samples, usage });
    let (image, view_type) = (image_of(gpu, info, ALL), vk::ImageViewType::_2D_ARRAY);
    (
        image,
        create!(gpu, PFN_vkCreateImageView, ImageViewCreateInfo { image, view_type, format, subresource_range: ALL }),
    )
}

fn draw(commands: vk::CommandBuffer, pipeline: vk::Pipeline, scissor: vk::Rect2D) {
    call!(PFN_vkCmdBindPipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline));
    call!(PFN_vkCmdSetScissor(commands, 0, 1, &scissor));
    call!(PFN_vkCmdDraw(commands, 3, 1, 0, 0));
}

fn render(commands: vk::CommandBuffer, image_view: vk::ImageView, draws: impl FnOnce()) {
    let (image_layout, load_op, clear_value) = (GENERAL, vk::AttachmentLoadOp::CLEAR, CLEARED);
    let color = info!(RenderingAttachmentInfo { image_view, image_layout, load_op, clear_value });
    let pass = info!(RenderingInfo {
        render_area: AREA,
        view_mask: VIEWS,
        color_attachment_count: 1,
        color_attachments: &color
    });
    call!(PFN_vkCmdBeginRendering(commands, &pass));
    draws();
    call!(PFN_vkCmdEndRendering(commands));
}

#[test]
fn dynamic_rendering_draws_each_view_and_counts_samples() {
    passes(|gpu| {
        let body = "if pixel.x + pixel.y == 0 { discard; } return pixel.x + 2 * pixel.y;";
        let ((image, view), pipeline) = (target(gpu), pipeline(gpu, Default::default(), body));
        let pool = create!(
            gpu,
            PFN_vkCreateQueryPool,
            QueryPoolCreateInfo { query_type: vk::QueryType::OCCLUSION, query_count: 2 }
        );
        call!(PFN_vkResetQueryPool(gpu.device, pool, 0, 2));
        gpu.run(|commands| {
            render(commands, view, || {
                call!(PFN_vkCmdBeginQuery(commands, pool, 0, vk::QueryControlFlags::PRECISE));
                draw(commands, pipeline, AREA);
                call!(PFN_vkCmdEndQuery(commands, pool, 0));
            });
        });
        assert_eq!(download(gpu, image, 0, SIDE), [9, 1, 0, 2, 3, 0].repeat(2));
        let mut counts = [0u32; 2];
        ok!(PFN_vkGetQueryPoolResults(gpu.device, pool, 0, 2, 8, counts.as_mut_ptr().cast(), 4, Default::default()));
        assert_eq!(counts[0] + counts[1], 6);
    });
}

#[test]
fn a_render_pass_clears_and_keeps_to_the_scissor() {
    passes(|gpu| {
        let attachment = info!(AttachmentDescription2 {
            format: FORMAT,
            samples: vk::SampleCountFlags::_1,
            load_op: vk::AttachmentLoadOp::CLEAR,
            initial_layout: GENERAL,
            final_layout: GENERAL,
        });
        let color = info!(AttachmentReference2 { layout: GENERAL });
        let subpass =
            info!(SubpassDescription2 { view_mask: VIEWS, color_attachment_count: 1, color_attachments: &color });
        let render_pass = create!(
            gpu,
            PFN_vkCreateRenderPass2,
            RenderPassCreateInfo2 {
                attachment_count: 1,
                attachments: &attachment,
                subpass_count: 1,
                subpasses: &subpass
            }
        );
        let ((image, view), pipeline) = (target(gpu), pipeline(gpu, render_pass, "return 5 + pixel.x;"));
        let framebuffer = create!(
            gpu,
            PFN_vkCreateFramebuffer,
            FramebufferCreateInfo {
                render_pass,
                attachment_count: 1,
                attachments: &view,
                width: SIDE,
                height: SIDE,
                layers: 1
            }
        );
        let begin = info!(RenderPassBeginInfo {
            render_pass,
            framebuffer,
            render_area: AREA,
            clear_value_count: 1,
            clear_values: &CLEARED
        });
        gpu.run(|commands| {
            call!(PFN_vkCmdBeginRenderPass(commands, &begin, vk::SubpassContents::INLINE));
            draw(commands, pipeline, vk::Rect2D { extent: vk::Extent2D { width: SIDE, height: 1 }, ..AREA });
            call!(PFN_vkCmdEndRenderPass(commands));
        });
        assert_eq!(download(gpu, image, 0, SIDE), [5, 6, 0, 9, 9, 0].repeat(2));
    });
}

fn draw_once(gpu: &Gpu, body: &str) {
    let ((_, view), pipeline) = (target(gpu), pipeline(gpu, Default::default(), body));
    gpu.wait(gpu.submit(gpu.record(|commands| render(commands, view, || draw(commands, pipeline, AREA)))), u64::MAX);
}

#[test]
fn a_finding_names_its_pixel() {
    exec(&["--check"], |gpu| draw_once(gpu, "var values = array(1u, 2u); return values[pixel.x + pixel.y];"))
        .expect(1, &["error[out-of-bounds]", "pixel (1, 1)", "`paint`", "checked 1 draw of 1 pipeline"]);
}

#[test]
fn a_draw_that_never_ends_is_stopped() {
    let body = "var n = pixel.x * 2; while n != 7 { n += 2; } return n;";
    exec(&["--timeout", "0.5"], |gpu| draw_once(gpu, body)).expect(0, &["error[hang]", "a draw was still running"]);
}
