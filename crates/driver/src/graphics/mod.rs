//! The objects that drawing needs, brought into the rasteriser's terms.

pub mod dynamic;
pub mod framebuffer;
pub mod pipeline;
pub mod render_pass;
pub mod rendering;

use spirkit_raster::Rect;
use vulkanalia_sys as vk;

use crate::ffi::{In, Status};
use crate::output;

pub fn rect(vk::Rect2D { offset, extent }: vk::Rect2D) -> Rect {
    Rect::new([offset.x, offset.y], [extent.width, extent.height])
}

/// Of a pass that `info` begins. An area for the device of a group wins over its `own`.
fn render_area<Info>(info: In<Info>, own: vk::Rect2D) -> Rect {
    let group = chained!(info, DeviceGroupRenderPassBeginInfo);
    let of_device = group.and_then(|it| get!(it.device_render_areas[device_render_area_count]).next());
    rect(of_device.map_or(own, |area| *area))
}

/// For one of Vulkan's numbers that was looked up.
fn known<T>(found: Option<T>, what: &str) -> Status<T> {
    found.map_or_else(|| output::fail(format_args!("{what} is of an extension or a feature that is not supported")), Ok)
}
