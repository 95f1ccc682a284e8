//! Render passes: which attachments each subpass uses, and what is cleared and stored.

use std::sync::Arc;

use vulkanalia_sys::{self as vk, AccessFlags2 as Access, PipelineStageFlags2 as Stages};

use crate::ffi::{Allocator, In, Out, Status};
use crate::run::Dependency;

pub struct RenderPass {
    /// Of each attachment's colour or depth, and of its stencil.
    operations: Vec<[Operations; 2]>,
    pub(super) subpasses: Vec<Subpass>,
    /// For the checker.
    pub dependencies: Arc<[Dependency]>,
}

#[derive(Clone, Copy)]
pub(super) struct Operations {
    pub clears: bool,
    pub stores: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aspect {
    Color,
    Depth,
    Stencil,
}

/// Its attachments by their numbers. One that is unused has a number past them all.
pub(super) struct Subpass {
    pub view_mask: u32,
    inputs: Vec<u32>,
    pub colors: Vec<u32>,
    pub resolves: Vec<u32>,
    pub depth_stencil: u32,
    /// Where the depth is resolved to, and the stencil.
    pub depth_stencil_resolves: [u32; 2],
}

impl Subpass {
    /// Whether it draws colours, and whether it has a depth or stencil attachment.
    pub fn has_attachments(&self) -> (bool, bool) {
        (self.colors.iter().any(|&it| it != vk::ATTACHMENT_UNUSED), self.depth_stencil != vk::ATTACHMENT_UNUSED)
    }

    pub fn reads_own_attachment(&self) -> bool {
        let mut inputs = self.inputs.iter().filter(|&&it| it != vk::ATTACHMENT_UNUSED);
        inputs.any(|input| self.colors.contains(input) || *input == self.depth_stencil)
    }

    pub fn uses(&self, number: u32) -> bool {
        let lists =
            [&self.inputs[..], &self.colors, &self.resolves, &[self.depth_stencil], &self.depth_stencil_resolves];
        lists.iter().any(|list| list.contains(&number))
    }
}

impl RenderPass {
    pub(super) fn operations(&self, number: u32, aspect: Aspect) -> Option<Operations> {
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
