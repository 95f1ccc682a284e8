//! Render passes and framebuffers. Each subpass is drawn as a pass of its own.

use std::sync::Arc;

use spirkit_raster::{Attachment, Rect, Surface, Target};
use vulkanalia_sys::{self as vk, AccessFlags2 as Access, PipelineStageFlags2 as Stages};

use super::rect;
use crate::ffi::{Allocator, In, Out, Status, required};
use crate::image::{Surfaces, View, clear_texel};
use crate::object::Shared;
use crate::run::Dependency;

pub struct RenderPass {
    /// Of each attachment's colour or depth, and of its stencil.
    operations: Vec<[Operations; 2]>,
    subpasses: Vec<Subpass>,
    /// For the checker.
    pub dependencies: Arc<[Dependency]>,
}

#[derive(Clone, Copy)]
struct Operations {
    clears: bool,
    stores: bool,
}

/// Its attachments by their numbers. One that is unused has a number past them all.
pub struct Subpass {
    view_mask: u32,
    inputs: Vec<u32>,
    colors: Vec<u32>,
    resolves: Vec<u32>,
    depth_stencil: u32,
    /// Where the depth is resolved to, and the stencil.
    depth_stencil_resolves: [u32; 2],
}

impl Subpass {
    /// Whether it draws colours, and whether it has a depth or stencil attachment.
    pub fn has_attachments(&self) -> (bool, bool) {
        (self.colors.iter().any(|&it| it != vk::ATTACHMENT_UNUSED), self.depth_stencil != vk::ATTACHMENT_UNUSED)
    }

    fn uses(&self, number: u32) -> bool {
        let lists =
            [&self.inputs[..], &self.colors, &self.resolves, &[self.depth_stencil], &self.depth_stencil_resolves];
        lists.iter().any(|list| list.contains(&number))
    }
}

impl RenderPass {
    pub fn subpass(&self, number: u32) -> Option<&Subpass> {
        self.subpasses.get(number as usize)
    }
}

/// Reads what both of Vulkan's forms spell alike.
macro_rules! render_pass {
    ($info:ident, |$number:pat_param, $subpass:ident| $view_mask:expr, $depth_stencil_resolves:expr, |$dependency:ident| $masks:expr) => {{
        let operations = get!($info.attachments[attachment_count]).map(|it| {
            [(it.load_op, it.store_op), (it.stencil_load_op, it.stencil_store_op)].map(|(load, store)| Operations {
                clears: load == vk::AttachmentLoadOp::CLEAR,
                stores: store != vk::AttachmentStoreOp::DONT_CARE,
            })
        });
        let subpasses = get!($info.subpasses[subpass_count]).enumerate().map(|($number, $subpass)| Subpass {
            view_mask: $view_mask,
            inputs: get!($subpass.input_attachments[input_attachment_count]).map(|it| it.attachment).collect(),
            colors: get!($subpass.color_attachments[color_attachment_count]).map(|it| it.attachment).collect(),
            resolves: get!($subpass.resolve_attachments[color_attachment_count]).map(|it| it.attachment).collect(),
            depth_stencil: optional!($subpass.depth_stencil_attachment)
                .map_or(vk::ATTACHMENT_UNUSED, |it| it.attachment),
            depth_stencil_resolves: $depth_stencil_resolves,
        });
        let dependencies = get!($info.dependencies[dependency_count]).map(|$dependency| {
            let [from, to] = [$dependency.src_stage_mask, $dependency.dst_stage_mask];
            let [from, to] = [from, to].map(|stages| Stages::from_bits_truncate(stages.bits().into()));
            let access = Access::from_bits_truncate($dependency.src_access_mask.bits().into());
            let (from, to, access) = $masks.unwrap_or((from, to, access));
            Dependency::new(from, to, access, None)
        });
        RenderPass {
            operations: operations.collect(),
            subpasses: subpasses.collect(),
            dependencies: dependencies.collect(),
        }
    }};
}

pub fn create(_: vk::Device, info: In<vk::RenderPassCreateInfo>, _: Allocator, pass: Out<vk::RenderPass>) -> Status {
    let views = chained!(info, RenderPassMultiviewCreateInfo);
    let masks: Vec<u32> =
        views.into_iter().flat_map(|it| get!(it.view_masks[subpass_count])).map(|mask| *mask).collect();
    pass.create(render_pass!(
        info,
        |number, subpass| masks.get(number).copied().unwrap_or(0),
        [vk::ATTACHMENT_UNUSED; 2],
        |dependency| None::<(Stages, Stages, Access)>
    ))
}

pub fn create2(_: vk::Device, info: In<vk::RenderPassCreateInfo2>, _: Allocator, pass: Out<vk::RenderPass>) -> Status {
    let resolves = |subpass: In<vk::SubpassDescription2>| {
        let resolve = chained!(subpass, SubpassDescriptionDepthStencilResolve)?;
        let number = optional!(resolve.depth_stencil_resolve_attachment)?.attachment;
        let modes = [resolve.depth_resolve_mode, resolve.stencil_resolve_mode];
        Some(modes.map(|mode| if mode.is_empty() { vk::ATTACHMENT_UNUSED } else { number }))
    };
    pass.create(render_pass!(
        info,
        |_, subpass| subpass.view_mask,
        resolves(subpass).unwrap_or([vk::ATTACHMENT_UNUSED; 2]),
        |dependency| chained!(dependency, MemoryBarrier2).map(|it| (
            it.src_stage_mask,
            it.dst_stage_mask,
            it.src_access_mask
        ))
    ))
}

pub fn granularity(_: vk::Device, _: vk::RenderPass, size: Out<vk::Extent2D>) {
    size.set(vk::Extent2D { width: 1, height: 1 });
}

pub struct Framebuffer {
    /// Empty if they are given when a pass begins.
    views: Vec<Shared<View>>,
    size: [u32; 2],
    layers: u32,
}

pub fn create_framebuffer(
    _: vk::Device,
    info: In<vk::FramebufferCreateInfo>,
    _: Allocator,
    framebuffer: Out<vk::Framebuffer>,
) -> Status {
    let mut views = Vec::new();
    if !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) {
        views.extend(get!(info.attachments[attachment_count]).map(|view| required(view.follow())));
    }
    framebuffer.create(Framebuffer { views, size: [info.width, info.height], layers: info.layers })
}

/// A render pass that is being recorded.
pub struct Instance {
    pub pass: Shared<RenderPass>,
    views: Vec<Shared<View>>,
    clears: Vec<[u32; 4]>,
    area: Rect,
    layers: u32,
    /// The number of the next subpass.
    next: usize,
}

impl Instance {
    pub fn new(info: In<vk::RenderPassBeginInfo>) -> Self {
        let framebuffer = get!(info.framebuffer);
        let given = chained!(info, RenderPassAttachmentBeginInfo)
            .into_iter()
            .flat_map(|it| get!(it.attachments[attachment_count]));
        let views = framebuffer.views.iter().cloned().chain(given.map(|view| required(view.follow()))).collect();
        let clears = get!(info.clear_values[clear_value_count]).map(In::clear_words).collect();
        let area = rect(info.render_area).intersection(Rect::new([0; 2], framebuffer.size));
        Self { pass: get!(info.render_pass), views, clears, area, layers: framebuffer.layers, next: 0 }
    }

    /// The passes that the next subpass becomes. All but the last only clear.
    pub fn next_subpass(&mut self) -> Vec<Target> {
        let (earlier, later) = self.pass.subpasses.split_at(self.next.min(self.pass.subpasses.len()));
        let Some((subpass, later)) = later.split_first() else { return Vec::new() };
        let target = |view_mask: u32, is_drawn: bool| {
            let attach = |number: u32, resolved: u32, aspect: usize, plane: fn(&Surfaces) -> &Option<Surface>| {
                let surface = |number: u32| plane(&self.views.get(number as usize)?.surfaces).clone();
                let (operations, own) = (self.pass.operations.get(number as usize)?[aspect], surface(number)?);
                // A view is cleared where it is first used.
                let is_new = !earlier.iter().any(|it| it.uses(number) && it.view_mask.max(1) & view_mask.max(1) != 0);
                let value = self.clears.get(number as usize).copied().unwrap_or_default();
                Some(Attachment {
                    clear: if operations.clears && is_new { Some(clear_texel(own.format(), value)) } else { None },
                    store: operations.stores || !is_drawn || later.iter().any(|it| it.uses(number)),
                    resolve: if is_drawn { surface(resolved) } else { None },
                    surface: own,
                })
            };
            let colors = std::array::from_fn(|at| {
                let resolved = subpass.resolves.get(at).copied().unwrap_or(vk::ATTACHMENT_UNUSED);
                attach(*subpass.colors.get(at)?, resolved, 0, |it| &it.color)
            });
            let depth = attach(subpass.depth_stencil, subpass.depth_stencil_resolves[0], 0, |it| &it.depth);
            let stencil = attach(subpass.depth_stencil, subpass.depth_stencil_resolves[1], 1, |it| &it.stencil);
            Target { area: self.area, layers: self.layers, view_mask, colors, depth, stencil }
        };
        // Where subpasses differ in their views, some of these may be new while others are not.
        let mut targets = Vec::new();
        if earlier.iter().any(|it| it.view_mask != subpass.view_mask) {
            let views = (0..u32::BITS).map(|view| subpass.view_mask & 1 << view).filter(|&view| view != 0);
            targets.extend(views.map(|view| target(view, false)));
        }
        targets.push(target(subpass.view_mask, true));
        self.next += 1;
        targets
    }
}
