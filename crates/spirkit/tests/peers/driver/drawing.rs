//! Dynamic rendering, graphics pipelines and draws.

use std::ptr::{dangling, null};

use vulkanalia_sys as vk;

use super::graphics::{
    AREA, BOTH_VIEWS, CLEARED, FORMAT, Recipe, SIDE, TOP_ROW, bind, draw, render, render_with, shaders, target,
};
use super::images::{GENERAL, download};
use super::vulkan::{ALL_COMMANDS, compile, compile_source, next};
use super::{Gpu, Ran, SPIRKIT, exec, exec_command, passes, spirkit};

/// It covers the picture, in both views, and its fragments are what `body` returns.
fn pipeline(gpu: &Gpu, body: &str) -> vk::Pipeline {
    let handle = Recipe::new(&shaders(body), gpu.push_layout(&[])).create(gpu);
    gpu.name(handle, c"paint");
    handle
}

/// One for each view.
fn two_queries(gpu: &Gpu, query_type: vk::QueryType) -> vk::QueryPool {
    let pool = create!(gpu, PFN_vkCreateQueryPool, QueryPoolCreateInfo { query_type, query_count: 2 });
    call!(PFN_vkResetQueryPool(gpu.device, pool, 0, 2));
    pool
}

fn draw_counting(commands: vk::CommandBuffer, pool: vk::QueryPool, pipeline: vk::Pipeline, scissor: vk::Rect2D) {
    call!(PFN_vkCmdBeginQuery(commands, pool, 0, vk::QueryControlFlags::PRECISE));
    draw(commands, pipeline, scissor);
    call!(PFN_vkCmdEndQuery(commands, pool, 0));
}

fn counted(gpu: &Gpu, pool: vk::QueryPool) -> u32 {
    let mut counts = [0u32; 2];
    ok!(PFN_vkGetQueryPoolResults(gpu.device, pool, 0, 2, 8, counts.as_mut_ptr().cast(), 4, Default::default()));
    counts[0] + counts[1]
}

/// Draws once, in a pass of its own.
fn count_samples(gpu: &Gpu, view: vk::ImageView, pipeline: vk::Pipeline) -> u32 {
    let pool = two_queries(gpu, vk::QueryType::OCCLUSION);
    gpu.run(|commands| render(commands, view, || draw_counting(commands, pool, pipeline, AREA)));
    counted(gpu, pool)
}

#[test]
fn dynamic_rendering_draws_each_view_and_counts_samples() {
    passes(|gpu| {
        let body = "if pixel.x + pixel.y == 0 { discard; } return pixel.x + 2 * pixel.y;";
        let ((image, view), pipeline) = (target(gpu), pipeline(gpu, body));
        assert_eq!(count_samples(gpu, view, pipeline), 6);
        assert_eq!(download(gpu, image, 0, SIDE), [9, 1, 0, 2, 3, 0].repeat(2));
    });
}

#[test]
fn under_early_tests_a_discarded_sample_has_been_counted() {
    passes(|gpu| {
        // A shader that asks for helpers has its tests done in the kernel, and the other in the rasteriser.
        for value in ["1", "gl_HelperInvocation ? 0 : 1"] {
            let fragment = compile(&format!(
                "#pragma shader_stage(fragment)
                layout(early_fragment_tests) in; layout(location = 0) out uint result;
                void main() {{ if (gl_FragCoord.x < 1) discard; result = {value}; }}"
            ));
            let (code, (image, view)) = (shaders("return 0;"), target(gpu));
            let stages = [(&*code, c"corner"), (&*fragment, c"main")];
            let pipeline = Recipe { stages, ..Recipe::new(&code, gpu.push_layout(&[])) }.create(gpu);
            assert_eq!(count_samples(gpu, view, pipeline), 8);
            assert_eq!(download(gpu, image, 0, SIDE), [9, 1, 0].repeat(4));
        }
    });
}

#[test]
fn state_with_no_effect_may_dangle() {
    let program = |gpu: &Gpu| {
        let (code, (_, view)) = (shaders("return 1;"), target(gpu));
        let recipe = Recipe::new(&code, gpu.push_layout(&[]));
        let scissors = dangling();
        let viewports = &info!(Viewport { width: 1.0, height: 1.0 });
        let viewport =
            info!(PipelineViewportStateCreateInfo { viewport_count: 1, viewports, scissor_count: 1, scissors });
        let without_depth = recipe.create_with(gpu, |it| {
            (it.viewport_state, it.tessellation_state, it.depth_stencil_state) = (&viewport, dangling(), dangling());
        });
        assert_eq!(count_samples(gpu, view, without_depth), 2);

        let discarding = info!(PipelineRasterizationStateCreateInfo { rasterizer_discard_enable: vk::TRUE });
        let without_fragments = recipe.create_with(gpu, |it| {
            (it.stage_count, it.rasterization_state) = (1, &discarding);
            (it.viewport_state, it.multisample_state) = (dangling(), dangling());
            (it.depth_stencil_state, it.color_blend_state) = (dangling(), dangling());
        });
        assert_eq!(count_samples(gpu, view, without_fragments), 0);
    };
    exec(&[], program).expect(0, &[]);
}

#[test]
fn no_sample_is_counted_past_an_attachment() {
    let program = |gpu: &Gpu| {
        let (code, (_, image_view)) = (shaders("return 1;"), target(gpu));
        let large = vk::Rect2D { extent: vk::Extent2D { width: 8, height: 8 }, ..AREA };
        let viewports = &info!(Viewport { width: 8.0, height: 8.0 });
        let viewport = info!(PipelineViewportStateCreateInfo { viewport_count: 1, viewports, scissor_count: 1 });
        let pipeline = Recipe::new(&code, gpu.push_layout(&[])).create_with(gpu, |it| it.viewport_state = &viewport);
        let color_attachments = &info!(RenderingAttachmentInfo { image_view, image_layout: GENERAL });
        let (render_area, view_mask) = (large, BOTH_VIEWS);
        let pass = info!(RenderingInfo { render_area, view_mask, color_attachment_count: 1, color_attachments });
        let pool = two_queries(gpu, vk::QueryType::OCCLUSION);
        gpu.run(|commands| {
            call!(PFN_vkCmdBeginRendering(commands, &pass));
            draw_counting(commands, pool, pipeline, large);
            call!(PFN_vkCmdEndRendering(commands));
        });
        assert_eq!(counted(gpu, pool), 8);
    };
    exec(&[], program).expect(0, &[]);
}

#[test]
fn the_render_area_of_a_device_group_wins() {
    passes(|gpu| {
        let (image, image_view) = target(gpu);
        let (image_layout, load_op, clear_value) = (GENERAL, vk::AttachmentLoadOp::CLEAR, CLEARED);
        let color = info!(RenderingAttachmentInfo { image_view, image_layout, load_op, clear_value });
        let group = info!(DeviceGroupRenderPassBeginInfo {
            device_mask: 1,
            device_render_area_count: 1,
            device_render_areas: &AREA
        });
        let pass = info!(RenderingInfo {
            next: next(&group),
            render_area: TOP_ROW,
            layer_count: 2,
            color_attachment_count: 1,
            color_attachments: &color
        });
        gpu.run(|commands| {
            call!(PFN_vkCmdBeginRendering(commands, &pass));
            call!(PFN_vkCmdEndRendering(commands));
        });
        assert_eq!(download(gpu, image, 0, SIDE), [9, 9, 0].repeat(4));
    });
}

fn draw_once(gpu: &Gpu, body: &str) {
    let ((_, view), pipeline) = (target(gpu), pipeline(gpu, body));
    gpu.wait(gpu.submit(gpu.record(|commands| render(commands, view, || draw(commands, pipeline, AREA)))), u64::MAX);
}

#[test]
fn a_finding_names_its_pixel() {
    exec(&["--check"], |gpu| draw_once(gpu, "var values = array(1u, 2u); return values[pixel.x + pixel.y];"))
        .expect(1, &["error[out-of-bounds]", "pixel (1, 1)", "`paint`", "checked 1 draw of 1 pipeline"]);
}

const ENDLESS: &str = "var n = pixel.x * 2; while n != 7 { n += 2; } return n;";

#[test]
fn a_draw_that_never_ends_is_stopped() {
    exec(&["--timeout", "0.5"], |gpu| draw_once(gpu, ENDLESS)).expect(0, &["error[hang]", "a draw was still running"]);
}

#[test]
fn under_a_test_runner_a_pass_that_was_stopped_ends_with_its_queries() {
    let program = |gpu: &Gpu| {
        assert!(count_samples(gpu, target(gpu).1, pipeline(gpu, ENDLESS)) <= 8);
        // Within that pass, a timestamp would take a query for each view.
        let pool = two_queries(gpu, vk::QueryType::TIMESTAMP);
        gpu.run(|commands| call!(PFN_vkCmdWriteTimestamp(commands, ALL_COMMANDS, pool, 0)));
        let status = |query| {
            call!(PFN_vkGetQueryPoolResults(
                gpu.device,
                pool,
                query,
                1,
                4,
                [0u32].as_mut_ptr().cast(),
                4,
                Default::default()
            ))
        };
        assert_eq!([0, 1].map(status), [vk::Result::SUCCESS, vk::Result::NOT_READY]);
    };
    Ran::of(exec_command(&["--timeout", "0.2"], program).env("SPIRKIT_INTERNAL_TESTING", "1"))
        .expect(0, &["error[hang]"]);
}

#[test]
fn a_draw_of_endless_instances_is_stopped() {
    let program = |gpu: &Gpu| {
        let ((_, view), pipeline) = (target(gpu), pipeline(gpu, "return 1;"));
        let commands = gpu.record(|commands| {
            render(commands, view, || {
                bind(commands, pipeline, AREA);
                call!(PFN_vkCmdDraw(commands, u32::MAX, u32::MAX, 0, 0));
            });
        });
        assert_eq!(gpu.wait(gpu.submit(commands), u64::MAX), vk::Result::ERROR_DEVICE_LOST);
    };
    exec(&["--timeout", "0.2"], program).expect(0, &["error[hang]", "was still running after 0.2 s"]);
}

#[test]
fn a_profile_lists_draws() {
    let ran = exec(&["--profile"], |gpu| draw_once(gpu, "return 1;"));
    let row = ran.expect(0, &["calls"]).said.lines().find(|line| line.ends_with("paint")).unwrap();
    assert_eq!(row.split_whitespace().nth(2), Some("1"), "{row}");
}

#[test]
fn dumped_draws_replay_on_either_engine() {
    let folder = tempfile::tempdir().unwrap();
    let (root, scripts) = (folder.path().to_str().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/test"));
    let mut program = spirkit(&["exec", "--dump", root, "--", SPIRKIT, "test", "--device", "vulkan:spirkit"]);
    Ran::of(program.args(["drawing.amber", "state.amber"]).current_dir(scripts)).expect(0, &["saved 2 draws"]);
    for device in ["jit", "interp"] {
        Ran::of(&mut spirkit(&["test", "--device", device, root])).expect(0, &["2 passed"]);
    }
    // With no vertices, none of what the draws changed is changed again.
    for dump in std::fs::read_dir(root).unwrap() {
        let script = dump.unwrap().path().join("replay.amber");
        let text = std::fs::read_to_string(&script).unwrap();
        std::fs::write(script, text.replace(" START_INSTANCE", " COUNT 0 START_INSTANCE")).unwrap();
    }
    let ran = Ran::of(&mut spirkit(&["test", root]));
    assert_eq!(ran.expect(1, &["2 failed"]).said.matches("error[expectation]").count(), 3 + 4);
}

#[test]
fn commands_set_the_state_that_a_pipeline_leaves_to_them() {
    use vk::DynamicState as Dynamic;
    passes(|gpu| {
        let code = compile_source(
            "struct Corner { @builtin(position) at: vec4f, @location(0) @interpolate(flat) id: u32 }
            @vertex fn corner(@location(0) xy: vec2f, @builtin(instance_index) id: u32) -> Corner {
                return Corner(vec4f(xy, 0, 1), id);
            }
            @fragment fn shade(corner: Corner) -> @location(0) u32 { return corner.id; }",
        );
        let binding = info!(VertexInputBindingDescription { stride: 8 });
        let attribute = info!(VertexInputAttributeDescription { format: vk::Format::R32G32_SFLOAT });
        let vertex_input = info!(PipelineVertexInputStateCreateInfo {
            vertex_binding_description_count: 1,
            vertex_binding_descriptions: &binding,
            vertex_attribute_description_count: 1,
            vertex_attribute_descriptions: &attribute,
        });
        let dynamic = &[
            Dynamic::SCISSOR,
            Dynamic::PRIMITIVE_TOPOLOGY,
            Dynamic::VERTEX_INPUT_BINDING_STRIDE,
            Dynamic::CULL_MODE,
            Dynamic::FRONT_FACE,
            Dynamic::RASTERIZER_DISCARD_ENABLE,
        ];
        let pipeline = Recipe { vertex_input, dynamic, ..Recipe::new(&code, gpu.push_layout(&[])) }.create(gpu);
        // A clockwise strip, with a word of padding after each corner.
        let corners = [-1.0, -1.0, 7.0, 1.0, -1.0, 7.0, -1.0, 1.0, 7.0, 1.0, 1.0, 7.0].map(f32::to_bits);
        let ((image, view), corners) = (target(gpu), gpu.buffer(&corners));
        gpu.run(|commands| {
            render(commands, view, || {
                bind(commands, pipeline, AREA);
                call!(PFN_vkCmdBindVertexBuffers2(commands, 0, 1, &corners.handle, &0, null(), &12));
                call!(PFN_vkCmdSetPrimitiveTopology(commands, vk::PrimitiveTopology::TRIANGLE_STRIP));
                call!(PFN_vkCmdSetCullMode(commands, vk::CullModeFlags::BACK));
                // Only the first of these shows.
                for (id, face, is_discarded) in [
                    (1, vk::FrontFace::CLOCKWISE, vk::FALSE),
                    (2, vk::FrontFace::COUNTER_CLOCKWISE, vk::FALSE),
                    (3, vk::FrontFace::CLOCKWISE, vk::TRUE),
                ] {
                    call!(PFN_vkCmdSetFrontFace(commands, face));
                    call!(PFN_vkCmdSetRasterizerDiscardEnable(commands, is_discarded));
                    call!(PFN_vkCmdDraw(commands, 4, 1, 0, id));
                }
            });
        });
        assert_eq!(download(gpu, image, 0, SIDE), [1, 1, 0].repeat(4));
    });
}

#[test]
fn a_pass_is_resumed_in_a_secondary_buffer_that_draws_indirectly() {
    use vk::RenderingFlags as Flags;
    passes(|gpu| {
        let [first, second] = ["return 1;", "return 2;"].map(|body| pipeline(gpu, body));
        // Two draws, of which the first is empty, and then their count.
        let ((image, view), counts) = (target(gpu), gpu.buffer(&[0, 1, 0, 0, 3, 1, 0, 0, 2]));
        let secondary = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
        let rendering = info!(CommandBufferInheritanceRenderingInfo {
            flags: Flags::RESUMING,
            view_mask: BOTH_VIEWS,
            color_attachment_count: 1,
            color_attachment_formats: &FORMAT,
            rasterization_samples: vk::SampleCountFlags::_1,
        });
        let inherited = info!(CommandBufferInheritanceInfo { next: next(&rendering) });
        let flags = vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
        ok!(PFN_vkBeginCommandBuffer(
            secondary,
            &info!(CommandBufferBeginInfo { flags, inheritance_info: &inherited })
        ));
        bind(secondary, second, TOP_ROW);
        call!(PFN_vkCmdDrawIndirectCount(secondary, counts.handle, 0, counts.handle, 32, 2, 16));
        ok!(PFN_vkEndCommandBuffer(secondary));
        gpu.run(|commands| {
            render_with(commands, view, Flags::SUSPENDING, || draw(commands, first, AREA));
            render_with(commands, view, Flags::RESUMING | Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS, || {
                call!(PFN_vkCmdExecuteCommands(commands, 1, &secondary));
            });
        });
        assert_eq!(download(gpu, image, 0, SIDE), [2, 2, 0, 1, 1, 0].repeat(2));
    });
}
