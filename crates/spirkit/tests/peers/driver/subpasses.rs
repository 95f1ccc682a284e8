//! What render passes load, keep and resolve.

use vulkanalia_sys::{self as vk, ImageAspectFlags as Aspects};

use super::graphics::{AREA, BOTH_VIEWS, CLEARED, FORMAT, GRAPHICS, Recipe, SIDE, TOP_ROW, draw, shaders, target};
use super::images::{ALL, GENERAL, download, image_of, row, row_region};
use super::vulkan::{barrier, compile, next};
use super::{Gpu, passes};

fn begin(gpu: &Gpu, commands: vk::CommandBuffer, render_pass: vk::RenderPass, views: &[vk::ImageView]) {
    begin_with(gpu, commands, render_pass, views, &vec![CLEARED; views.len()], AREA);
}

fn begin_with(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    render_pass: vk::RenderPass,
    views: &[vk::ImageView],
    clears: &[vk::ClearValue],
    render_area: vk::Rect2D,
) {
    let (attachment_count, attachments) = (views.len() as u32, views.as_ptr());
    let vk::Extent2D { width, height } = render_area.extent;
    let framebuffer = create!(
        gpu,
        PFN_vkCreateFramebuffer,
        FramebufferCreateInfo { render_pass, attachment_count, attachments, width, height, layers: 1 }
    );
    let begin = info!(RenderPassBeginInfo {
        render_pass,
        framebuffer,
        render_area,
        clear_value_count: attachment_count,
        clear_values: clears.as_ptr()
    });
    call!(PFN_vkCmdBeginRenderPass(commands, &begin, vk::SubpassContents::INLINE));
}

fn cleared(format: vk::Format, samples: vk::SampleCountFlags) -> vk::AttachmentDescription2 {
    info!(AttachmentDescription2 {
        format,
        samples,
        load_op: vk::AttachmentLoadOp::CLEAR,
        stencil_load_op: vk::AttachmentLoadOp::CLEAR,
        initial_layout: GENERAL,
        final_layout: GENERAL,
    })
}

fn one_subpass(
    gpu: &Gpu,
    attachments: &[vk::AttachmentDescription2],
    subpass: vk::SubpassDescription2,
) -> vk::RenderPass {
    let (attachment_count, attachments) = (attachments.len() as u32, attachments.as_ptr());
    create!(
        gpu,
        PFN_vkCreateRenderPass2,
        RenderPassCreateInfo2 { attachment_count, attachments, subpass_count: 1, subpasses: &subpass }
    )
}

/// Its fragments are `value`, in which `earlier` is the input attachment.
fn pipeline(
    gpu: &Gpu,
    layout: vk::PipelineLayout,
    render_pass: vk::RenderPass,
    subpass: u32,
    value: &str,
) -> vk::Pipeline {
    let input = "layout(input_attachment_index = 0, binding = 0) uniform usubpassInput earlier;";
    let input = if value.contains("earlier") { input } else { "" };
    let fragment = compile(&format!(
        "#pragma shader_stage(fragment)
        #extension GL_EXT_multiview : require
        {input} layout(location = 0) out uint result; void main() {{ result = {value}; }}"
    ));
    let code = shaders("return 0;");
    let stages = [(&*code, c"corner"), (&*fragment, c"main")];
    Recipe { stages, render_pass, subpass, ..Recipe::new(&code, layout) }.create(gpu)
}

const INPUT: vk::DescriptorType = vk::DescriptorType::INPUT_ATTACHMENT;

fn bind_input(commands: vk::CommandBuffer, layout: vk::PipelineLayout, image_view: vk::ImageView) {
    let image_info = info!(DescriptorImageInfo { image_view, image_layout: GENERAL });
    let write = info!(WriteDescriptorSet { descriptor_count: 1, descriptor_type: INPUT, image_info: &image_info });
    call!(PFN_vkCmdPushDescriptorSetKHR(commands, GRAPHICS, layout, 0, 1, &write));
}

#[test]
fn a_render_pass_clears_and_keeps_to_the_scissor() {
    passes(|gpu| {
        let color = info!(AttachmentReference2 { layout: GENERAL });
        let subpass =
            info!(SubpassDescription2 { view_mask: BOTH_VIEWS, color_attachment_count: 1, color_attachments: &color });
        let render_pass = one_subpass(gpu, &[cleared(FORMAT, vk::SampleCountFlags::_1)], subpass);
        let (image, view) = target(gpu);
        let pipeline = pipeline(gpu, gpu.push_layout(&[]), render_pass, 0, "5 + uint(gl_FragCoord.x)");
        gpu.run(|commands| {
            begin(gpu, commands, render_pass, &[view]);
            draw(commands, pipeline, TOP_ROW);
            call!(PFN_vkCmdEndRenderPass(commands));
        });
        assert_eq!(download(gpu, image, 0, SIDE), [5, 6, 0, 9, 9, 0].repeat(2));
    });
}

#[test]
fn a_subpass_reads_what_its_own_attachment_was_cleared_to() {
    passes(|gpu| {
        let own = info!(AttachmentReference2 { layout: GENERAL, aspect_mask: Aspects::COLOR });
        let subpass = info!(SubpassDescription2 {
            view_mask: BOTH_VIEWS,
            input_attachment_count: 1,
            input_attachments: &own,
            color_attachment_count: 1,
            color_attachments: &own
        });
        let render_pass = one_subpass(gpu, &[cleared(FORMAT, vk::SampleCountFlags::_1)], subpass);
        let ((image, view), layout) = (target(gpu), gpu.push_layout(&[INPUT]));
        let pipeline = pipeline(gpu, layout, render_pass, 0, "1 + subpassLoad(earlier).x");
        gpu.run(|commands| {
            begin(gpu, commands, render_pass, &[view]);
            bind_input(commands, layout, view);
            draw(commands, pipeline, TOP_ROW);
            call!(PFN_vkCmdEndRenderPass(commands));
        });
        assert_eq!(download(gpu, image, 0, SIDE), [10, 10, 0, 9, 9, 0].repeat(2));
    });
}

#[test]
fn a_subpass_reads_what_the_one_before_drew() {
    passes(|gpu| {
        let attachment = info!(AttachmentDescription {
            format: FORMAT,
            samples: vk::SampleCountFlags::_1,
            load_op: vk::AttachmentLoadOp::CLEAR,
            initial_layout: GENERAL,
            final_layout: GENERAL,
        });
        // Nothing but the second subpass wants the first attachment.
        let attachments =
            [vk::AttachmentDescription { store_op: vk::AttachmentStoreOp::DONT_CARE, ..attachment }, attachment];
        let [first, second] = [0, 1].map(|attachment| vk::AttachmentReference { attachment, layout: GENERAL });
        let subpasses = [
            info!(SubpassDescription { color_attachment_count: 1, color_attachments: &first }),
            info!(SubpassDescription {
                input_attachment_count: 1,
                input_attachments: &first,
                color_attachment_count: 1,
                color_attachments: &second
            }),
        ];
        let masks = [BOTH_VIEWS; 2];
        let views = info!(RenderPassMultiviewCreateInfo { subpass_count: 2, view_masks: masks.as_ptr() });
        let dependency = info!(SubpassDependency {
            dst_subpass: 1,
            src_stage_mask: vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT,
            dst_stage_mask: vk::PipelineStageFlags::FRAGMENT_SHADER,
            src_access_mask: vk::AccessFlags::COLOR_ATTACHMENT_WRITE,
            dst_access_mask: vk::AccessFlags::INPUT_ATTACHMENT_READ,
        });
        let render_pass = create!(
            gpu,
            PFN_vkCreateRenderPass,
            RenderPassCreateInfo {
                next: next(&views),
                attachment_count: 2,
                attachments: attachments.as_ptr(),
                subpass_count: 2,
                subpasses: subpasses.as_ptr(),
                dependency_count: 1,
                dependencies: &dependency,
            }
        );
        let layout = gpu.push_layout(&[INPUT]);
        let pipelines = [(0, "uint(gl_FragCoord.x) + 2 * gl_ViewIndex"), (1, "10 * subpassLoad(earlier).x")]
            .map(|(subpass, value)| pipeline(gpu, layout, render_pass, subpass, value));
        let [(_, between), (image, view)] = [target(gpu), target(gpu)];
        gpu.run(|commands| {
            begin(gpu, commands, render_pass, &[between, view]);
            draw(commands, pipelines[0], TOP_ROW);
            call!(PFN_vkCmdNextSubpass(commands, vk::SubpassContents::INLINE));
            bind_input(commands, layout, between);
            draw(commands, pipelines[1], AREA);
            call!(PFN_vkCmdEndRenderPass(commands));
        });
        assert_eq!(download(gpu, image, 0, SIDE), [0, 10, 0, 90, 90, 0, 20, 30, 0, 90, 90, 0]);
    });
}

#[test]
fn an_aspect_that_is_not_resolved_is_still_cleared() {
    passes(|gpu| {
        let (format, counts) = (vk::Format::D32_SFLOAT_S8_UINT, [vk::SampleCountFlags::_4, vk::SampleCountFlags::_1]);
        let subresource_range = vk::ImageSubresourceRange { aspect_mask: Aspects::DEPTH | Aspects::STENCIL, ..ALL };
        let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC;
        let images = counts
            .map(|samples| image_of(gpu, vk::ImageCreateInfo { samples, usage, ..row(format, 4) }, subresource_range));
        let view_type = vk::ImageViewType::_2D;
        let views = images.map(|image| {
            create!(gpu, PFN_vkCreateImageView, ImageViewCreateInfo { image, view_type, format, subresource_range })
        });
        let [drawn, resolved] = [0, 1].map(|attachment| info!(AttachmentReference2 { attachment, layout: GENERAL }));
        let resolve = info!(SubpassDescriptionDepthStencilResolve {
            stencil_resolve_mode: vk::ResolveModeFlags::SAMPLE_ZERO,
            depth_stencil_resolve_attachment: &resolved
        });
        let subpass = info!(SubpassDescription2 { next: next(&resolve), depth_stencil_attachment: &drawn });
        let render_pass = one_subpass(gpu, &counts.map(|samples| cleared(format, samples)), subpass);
        let clears = [(0.25, 3), (0.5, 7)]
            .map(|(depth, stencil)| vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth, stencil } });
        let area = vk::Rect2D { extent: vk::Extent2D { width: 4, height: 1 }, ..AREA };
        let [depths, stencils] = [4, 1].map(|words| gpu.buffer(&vec![0; words]));
        gpu.run(|commands| {
            begin_with(gpu, commands, render_pass, &views, &clears, area);
            call!(PFN_vkCmdEndRenderPass(commands));
            barrier(commands);
            for (aspect, to) in [(Aspects::DEPTH, depths), (Aspects::STENCIL, stencils)] {
                call!(PFN_vkCmdCopyImageToBuffer(commands, images[1], GENERAL, to.handle, 1, &row_region(aspect, 4)));
            }
        });
        assert_eq!(depths.read(), [0.5f32.to_bits(); 4]);
        assert_eq!(stencils.read(), [0x0303_0303]);
    });
}
