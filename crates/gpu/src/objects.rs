//! Owns a job's Vulkan objects, and destroys them in the reverse of the order that they were made.

use std::ptr;
use std::sync::Arc;

use spirkit_job::Error;
use vulkanalia_sys as vk;

use crate::api::check;
use crate::context::Context;

type Create<Info, T> =
    unsafe extern "system" fn(vk::Device, *const Info, *const vk::AllocationCallbacks, *mut T) -> vk::Result;
type Destroy<T> = unsafe extern "system" fn(vk::Device, T, *const vk::AllocationCallbacks);

pub struct Objects {
    pub context: Arc<Context>,
    destructors: Vec<Box<dyn FnOnce()>>,
}

impl Objects {
    pub fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), destructors: Vec::new() }
    }

    /// `info` must be valid for `create`, with all that it points at alive, and `destroy` must be its counterpart.
    pub unsafe fn create<Info, T: vk::Handle + 'static>(
        &mut self,
        create: Create<Info, T>,
        destroy: Destroy<T>,
        info: &Info,
        action: &str,
    ) -> Result<T, Error> {
        let mut object = T::null();
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            check(create(self.context.device, info, ptr::null(), &mut object), action)?;
            self.adopt(destroy, object);
        }
        Ok(object)
    }

    /// `object` must be of this device, and have no other owner.
    pub unsafe fn adopt<T: 'static>(&mut self, destroy: Destroy<T>, object: T) {
        let device = self.context.device;
        // SAFETY: this runs once, while the context lives, and after the last submission has finished.
        self.destructors.push(Box::new(move || unsafe { destroy(device, object, ptr::null()) }));
    }

    /// Keeps them and the device for ever, because a dispatch is still using them.
    pub fn leak(&mut self) {
        self.destructors.clear();
        std::mem::forget(self.context.clone());
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        self.destructors.drain(..).rev().for_each(|destroy| destroy());
    }
}
