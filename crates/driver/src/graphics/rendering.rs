//! Dynamic rendering.

use spirkit_raster::{Attachment, Surface, Target};
use vulkanalia_sys as vk;

use super::render_area;
use crate::ffi::In;
use crate::image::{Surfaces, clear_texel};

/// A pass that is suspended and resumed is two passes, with everything stored in between.
pub fn target(info: In<vk::RenderingInfo>) -> Target {
    let [resumes, suspends] =
        [vk::RenderingFlags::RESUMING, vk::RenderingFlags::SUSPENDING].map(|it| info.flags.contains(it));
    let attach = |it: In<vk::RenderingAttachmentInfo>, plane: fn(&Surfaces) -> &Option<Surface>| {
        let surface = plane(&optional!(it.image_view)?.surfaces).clone()?;
        let (mut clear, mut resolve) = (None, None);
        if it.load_op == vk::AttachmentLoadOp::CLEAR && !resumes {
            clear = Some(clear_texel(surface.format(), it.part(|it| &it.clear_value).clear_words()));
        }
        if !it.resolve_mode.is_empty() && !suspends {
            resolve = optional!(it.resolve_image_view).and_then(|view| plane(&view.surfaces).clone());
        }
        Some(Attachment { surface, clear, store: it.store_op != vk::AttachmentStoreOp::DONT_CARE || suspends, resolve })
    };
    let mut colors = get!(info.color_attachments[color_attachment_count]);
    Target {
        area: render_area(info, info.render_area),
        layers: info.layer_count,
        view_mask: info.view_mask,
        colors: std::array::from_fn(|_| attach(colors.next()?, |it| &it.color)),
        depth: optional!(info.depth_attachment).and_then(|it| attach(it, |it| &it.depth)),
        stencil: optional!(info.stencil_attachment).and_then(|it| attach(it, |it| &it.stencil)),
    }
}
