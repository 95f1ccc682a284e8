//! The symbols that the loader looks for.

use std::ffi::{CStr, c_char};
use std::mem::transmute;

use vulkanalia_sys as vk;

use super::wrap::guarded;
use super::{EntryPoint, FromC, Out};
use crate::entry_points;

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
