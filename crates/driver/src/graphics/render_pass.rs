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

#[derive(Clone, Copy, PartialEq)]
enum Aspect {
    Color,
    Depth,
    Stencil,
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

    fn reads_own_attachment(&self) -> bool {
        let mut inputs = self.inputs.iter().filter(|&&it| it != vk::ATTACHMENT_UNUSED);
        inputs.any(|input| self.colors.contains(input) || *input == self.depth_stencil)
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

    fn operations(&self, number: u32, aspect: Aspect) -> Option<Operations> {
        Some(self.operations.get(number as usize)?[usize::from(aspect == Aspect::Stencil)])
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
        let Some(subpass) = self.pass.subpasses.get(self.next) else { return Vec::new() };
        // Where subpasses differ in their views, some of these may be new while others are not.
        let views_differ = self.pass.subpasses[..self.next].iter().any(|it| it.view_mask != subpass.view_mask);
        let mut view_masks = vec![subpass.view_mask];
        if views_differ {
            view_masks = (0..u32::BITS).map(|view| subpass.view_mask & 1 << view).filter(|&view| view != 0).collect();
        }
        let mut targets = Vec::new();
        for view_mask in view_masks {
            // A shader reads the image, and would not see a clear that is made in the tiles.
            if views_differ || subpass.reads_own_attachment() {
                targets.push(self.loading(&subpass.colors, subpass.depth_stencil, view_mask));
            }
            // An aspect that is not resolved keeps what it was cleared to.
            if let Some(&resolved) = subpass.depth_stencil_resolves.iter().find(|&&it| it != vk::ATTACHMENT_UNUSED) {
                targets.push(self.loading(&[], resolved, view_mask));
            }
        }
        targets.push(self.drawing(subpass));
        self.next += 1;
        targets
    }

    fn surface(&self, number: u32, aspect: Aspect) -> Option<Surface> {
        let Surfaces { color, depth, stencil } = &self.views.get(number as usize)?.surfaces;
        match aspect {
            Aspect::Color => color.clone(),
            Aspect::Depth => depth.clone(),
            Aspect::Stencil => stencil.clone(),
        }
    }

    /// A pass that clears those of some attachments that the next subpass is the first to use, and stores them all.
    fn loading(&self, colors: &[u32], depth_stencil: u32, view_mask: u32) -> Target {
        let load = |number: u32, aspect: Aspect| {
            let surface = self.surface(number, aspect)?;
            let mut earlier = self.pass.subpasses[..self.next].iter();
            let is_new = !earlier.any(|it| it.uses(number) && it.view_mask.max(1) & view_mask.max(1) != 0);
            let clears = self.pass.operations(number, aspect)?.clears && is_new;
            let value = self.clears.get(number as usize).copied().unwrap_or_default();
            let clear = if clears { Some(clear_texel(surface.format(), value)) } else { None };
            Some(Attachment { surface, clear, store: true, resolve: None })
        };
        let colors = std::array::from_fn(|at| load(*colors.get(at)?, Aspect::Color));
        let [depth, stencil] = [Aspect::Depth, Aspect::Stencil].map(|aspect| load(depth_stencil, aspect));
        Target { area: self.area, layers: self.layers, view_mask, colors, depth, stencil }
    }

    /// The pass that the next subpass draws in. It also resolves, and stores only what is wanted later.
    fn drawing(&self, subpass: &Subpass) -> Target {
        let finish = |attachment: &mut Option<Attachment>, number: u32, resolved: u32, aspect: Aspect| {
            let Some(attachment) = attachment else { return };
            attachment.resolve = self.surface(resolved, aspect);
            attachment.store = self.pass.operations(number, aspect).is_some_and(|it| it.stores)
                || self.pass.subpasses[self.next + 1..].iter().any(|it| it.uses(number));
        };
        let mut target = self.loading(&subpass.colors, subpass.depth_stencil, subpass.view_mask);
        for (at, (color, &number)) in target.colors.iter_mut().zip(&subpass.colors).enumerate() {
            finish(color, number, subpass.resolves.get(at).copied().unwrap_or(vk::ATTACHMENT_UNUSED), Aspect::Color);
        }
        let [depth_resolve, stencil_resolve] = subpass.depth_stencil_resolves;
        finish(&mut target.depth, subpass.depth_stencil, depth_resolve, Aspect::Depth);
        finish(&mut target.stencil, subpass.depth_stencil, stencil_resolve, Aspect::Stencil);
        target
    }
}
