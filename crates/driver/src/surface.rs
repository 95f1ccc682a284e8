//! What can be presented to.

use vulkanalia_sys as vk;

use crate::ffi::{Allocator, Ignored, In, List, Out, OutItems, Owned, Status};
use crate::object::Object;
use crate::os::x11::{self, Window};
use crate::physical::MAX_IMAGE_SIZE;

#[derive(Clone, Copy)]
pub enum Surface {
    Headless,
    X11(Window),
    /// An X11 window whose libraries could not be loaded.
    Unsupported,
}

impl Surface {
    /// `None` where the swapchain decides.
    pub fn size(self) -> Status<Option<vk::Extent2D>> {
        let found = match self {
            Self::Headless => return Ok(None),
            Self::X11(window) => window.size(),
            Self::Unsupported => None,
        };
        let ([width, height], _) = found.ok_or(vk::Result::ERROR_SURFACE_LOST_KHR)?;
        Ok(Some(vk::Extent2D { width, height }))
    }
}

pub fn create_headless(_: vk::Instance, _: Ignored, _: Allocator, handle: Out<vk::SurfaceKHR>) -> Status {
    handle.create(Surface::Headless)
}

pub fn create_xcb(
    _: vk::Instance,
    info: In<vk::XcbSurfaceCreateInfoKHR>,
    _: Allocator,
    handle: Out<vk::SurfaceKHR>,
) -> Status {
    handle.create(info.target().map_or(Surface::Unsupported, Surface::X11))
}

pub fn create_xlib(
    _: vk::Instance,
    info: In<vk::XlibSurfaceCreateInfoKHR>,
    _: Allocator,
    handle: Out<vk::SurfaceKHR>,
) -> Status {
    handle.create(info.target().map_or(Surface::Unsupported, Surface::X11))
}

pub fn destroy(_: vk::Instance, _: Owned<Surface>, _: Allocator) {}

pub fn has_x11(_: Ignored) -> vk::Bool32 {
    x11::is_available().into()
}

pub fn is_supported(_: vk::PhysicalDevice, _: u32, surface: &Object<Surface>, supported: Out<vk::Bool32>) -> Status {
    supported.set(surface.size().is_ok().into());
    Ok(())
}

fn square(side: u32) -> vk::Extent2D {
    vk::Extent2D { width: side, height: side }
}

pub fn capabilities(
    _: vk::PhysicalDevice,
    surface: &Object<Surface>,
    answer: Out<vk::SurfaceCapabilitiesKHR>,
) -> Status {
    use vk::ImageUsageFlags as Usage;
    let size = surface.size()?;
    answer.set(vk::SurfaceCapabilitiesKHR {
        min_image_count: 2,
        max_image_count: 0,
        current_extent: size.unwrap_or(square(u32::MAX)),
        min_image_extent: size.unwrap_or(square(1)),
        max_image_extent: size.unwrap_or(square(MAX_IMAGE_SIZE)),
        max_image_array_layers: 1,
        supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
        current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
        supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::INHERIT,
        supported_usage_flags: (Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED | Usage::STORAGE)
            | (Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT),
    });
    Ok(())
}

pub fn formats(_: vk::PhysicalDevice, _: Ignored, count: Out<u32>, items: OutItems<vk::SurfaceFormatKHR>) -> Status {
    let formats = [vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM];
    List(count, items)
        .fill(formats.map(|format| vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR }))
}

/// In both, each picture is shown as soon as it is done.
pub fn present_modes(
    _: vk::PhysicalDevice,
    _: Ignored,
    count: Out<u32>,
    items: OutItems<vk::PresentModeKHR>,
) -> Status {
    List(count, items).fill([vk::PresentModeKHR::FIFO, vk::PresentModeKHR::IMMEDIATE])
}

pub fn rectangles(
    _: vk::PhysicalDevice,
    surface: &Object<Surface>,
    count: Out<u32>,
    items: OutItems<vk::Rect2D>,
) -> Status {
    let extent = surface.size()?.unwrap_or(square(MAX_IMAGE_SIZE));
    List(count, items).fill([vk::Rect2D { offset: Default::default(), extent }])
}

pub fn group_capabilities(_: vk::Device, mut all: Out<vk::DeviceGroupPresentCapabilitiesKHR>) -> Status {
    (all.present_mask, all.modes) = (Default::default(), vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
    all.present_mask[0] = 1;
    Ok(())
}

pub fn group_modes(_: vk::Device, _: Ignored, modes: Out<vk::DeviceGroupPresentModeFlagsKHR>) -> Status {
    modes.set(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
    Ok(())
}
