//! The windows that a program makes surfaces of. It keeps their connection open for as long as it has the surface.

use vulkanalia_sys as vk;

use super::In;
use crate::os::x11::Window;

impl In<'_, vk::XcbSurfaceCreateInfoKHR> {
    pub fn target(self) -> Option<Window> {
        // SAFETY: the connection outlives the surface.
        unsafe { Window::of_xcb(self.connection, self.window) }
    }
}

impl In<'_, vk::XlibSurfaceCreateInfoKHR> {
    pub fn target(self) -> Option<Window> {
        // SAFETY: the display outlives the surface.
        unsafe { Window::of_xlib(self.dpy.cast(), self.window as u32) }
    }
}
