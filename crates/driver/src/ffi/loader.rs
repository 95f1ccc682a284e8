//! The symbols that the loader looks for, and the surfaces that it makes.

use std::ffi::{CStr, c_char, c_ulong, c_void};
use std::mem::transmute;

use vulkanalia_sys as vk;

use super::wrap::guarded;
use super::{EntryPoint, FromC, In, Out, required};
use crate::entry_points;
use crate::os::x11::Window;
use crate::surface::Surface;

/// From version 5 on, the loader answers for the API version that a program asks for. From 7 on, it can be handed a
/// driver as one function, which finds the others.
const INTERFACE_VERSION: u32 = 7;

#[unsafe(export_name = "vk_icdNegotiateLoaderICDInterfaceVersion")]
unsafe extern "system" fn negotiate(version: *mut u32) -> vk::Result {
    guarded(|| {
        // SAFETY: the loader passes its own version there.
        let mut version = unsafe { Out::from_c(version) };
        *version = INTERFACE_VERSION.min(*version);
        Ok(())
    })
}

#[unsafe(export_name = "vk_icdGetInstanceProcAddr")]
unsafe extern "system" fn instance_function(instance: vk::Instance, name: *const c_char) -> Option<EntryPoint> {
    // SAFETY: the loader passes a string, and an instance of ours or none. It casts each function back to its type.
    guarded(|| unsafe {
        let name: Option<&CStr> = FromC::from_c(name);
        match name?.to_bytes() {
            b"vk_icdNegotiateLoaderICDInterfaceVersion" => Some(transmute::<*const (), EntryPoint>(negotiate as _)),
            b"vk_icdGetPhysicalDeviceProcAddr" => {
                Some(transmute::<*const (), EntryPoint>(physical_device_function as _))
            }
            _ => entry_points::for_instance(FromC::from_c(instance), name),
        }
    })
}

#[unsafe(export_name = "vk_icdGetPhysicalDeviceProcAddr")]
unsafe extern "system" fn physical_device_function(_: vk::Instance, name: *const c_char) -> Option<EntryPoint> {
    // SAFETY: the loader passes a string.
    guarded(|| entry_points::for_physical_device(unsafe { FromC::from_c(name) }))
}

/// `VkIcdSurfaceXcb` or `VkIcdSurfaceXlib`.
#[repr(C)]
struct LoaderSurface<Id> {
    platform: u32,
    connection: *mut c_void,
    window: Id,
}

impl FromC<vk::SurfaceKHR> for Surface {
    unsafe fn from_c(handle: vk::SurfaceKHR) -> Self {
        const XCB: u32 = 3;
        const XLIB: u32 = 4;
        const HEADLESS: u32 = 9;
        let start = std::ptr::with_exposed_provenance::<u32>(vk::Handle::as_raw(handle) as usize);
        // SAFETY: the handle is the address of the loader's structure, whose first word says which it is. The program
        // keeps its connection open while it has the surface.
        let window = unsafe {
            match *required(start.as_ref()) {
                XCB => {
                    let surface = &*start.cast::<LoaderSurface<u32>>();
                    Window::of_xcb(surface.connection, surface.window)
                }
                XLIB => {
                    let surface = &*start.cast::<LoaderSurface<c_ulong>>();
                    Window::of_xlib(surface.connection, surface.window as u32)
                }
                HEADLESS => return Surface::Headless,
                _ => None,
            }
        };
        window.map_or(Surface::Unsupported, Surface::X11)
    }
}

impl In<'_, vk::SwapchainCreateInfoKHR> {
    pub fn target(self) -> Surface {
        // SAFETY: it is part of what the program passed.
        unsafe { Surface::from_c(self.surface) }
    }
}
