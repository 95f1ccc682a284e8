//! Framebuffers, and a render pass at work on one. Each subpass is drawn as a pass of its own.

use spirkit_raster::{Attachment, Rect, Surface, Target};
use vulkanalia_sys as vk;

use super::render_area;
use super::render_pass::{Aspect, RenderPass, Subpass};
use crate::ffi::{Allocator, In, Out, Status, required};
use crate::image::{Surfaces, View, clear_texel};
use crate::object::Shared;

pub struct Framebuffer {
    /// Empty if they are given when a pass begins.
    views: Vec<Shared<View>>,
    size: [u32; 2],
    layers: u32,
}

pub fn create(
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
        let area = render_area(info, info.render_area).intersection(Rect::new([0; 2], framebuffer.size));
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
