//! Between handles and objects.

use std::sync::Arc;

use vulkanalia_sys as vk;

use super::{Allocator, Follow, FromC, In, required};
use crate::object::{Header, Object, Shared};
use crate::*;

pub trait Handle: Copy {
    type Target;

    fn from_address(address: *const Object<Self::Target>) -> Self;
    fn address(self) -> *const Object<Self::Target>;

    /// For an object that its parent keeps alive.
    fn lend(object: &Object<Self::Target>) -> Self {
        Self::from_address(object)
    }
}

macro_rules! handles {
    ($($handle:ident => $target:ty,)+) => {
        $(impl Handle for vk::$handle {
            type Target = $target;

            fn from_address(address: *const Object<$target>) -> Self {
                vk::Handle::from_raw(address.expose_provenance() as _)
            }

            fn address(self) -> *const Object<$target> {
                std::ptr::with_exposed_provenance(vk::Handle::as_raw(self) as _)
            }
        })+

        const OUR_TYPES: &[vk::ObjectType] = &[$(<vk::$handle as vk::Handle>::TYPE),+];
    };
}

handles! {
    Instance => instance::Instance,
    PhysicalDevice => physical::PhysicalDevice,
    Device => device::Device,
    Queue => run::Queue,
    DeviceMemory => memory::DeviceMemory,
    Buffer => memory::Buffer,
    BufferView => image::View,
    Image => image::Image,
    ImageView => image::View,
    Sampler => spirkit_runtime::image::Sampler,
    DescriptorSetLayout => descriptor::set::SetLayout,
    DescriptorSet => descriptor::set::DescriptorSet,
    DescriptorPool => descriptor::pool::DescriptorPool,
    DescriptorUpdateTemplate => descriptor::update::Template,
    ShaderModule => shader::ShaderModule,
    PipelineCache => pipeline_cache::PipelineCache,
    PipelineLayout => pipeline::PipelineLayout,
    Pipeline => pipeline::Pipeline,
    RenderPass => graphics::render_pass::RenderPass,
    Framebuffer => graphics::framebuffer::Framebuffer,
    SurfaceKHR => surface::Surface,
    SwapchainKHR => swapchain::Swapchain,
    CommandPool => record::CommandPool,
    CommandBuffer => record::CommandBuffer,
    Fence => sync::Fence,
    Semaphore => sync::Semaphore,
    Event => sync::Event,
    QueryPool => query::QueryPool,
    PrivateDataSlot => object::PrivateDataSlot,
    DebugUtilsMessengerEXT => instance::Messenger,
}

impl<H: Handle> Follow for H {
    type To<'a>
        = Shared<H::Target>
    where
        H: 'a;

    unsafe fn follow<'a>(self) -> Option<Shared<H::Target>>
    where
        H: 'a,
    {
        let address = self.address();
        if address.is_null() {
            return None;
        }
        // SAFETY: a handle is the address of a live `Shared`, which gains the count that this one gives up later.
        unsafe {
            Arc::increment_strong_count(address);
            Some(Arc::from_raw(address))
        }
    }
}

impl<H: Handle<Target = T>, T> FromC<H> for Option<Shared<T>> {
    unsafe fn from_c(handle: H) -> Self {
        // SAFETY: the caller's promise.
        unsafe { handle.follow() }
    }
}

impl<H: Handle<Target = T>, T> FromC<H> for Shared<T> {
    unsafe fn from_c(handle: H) -> Self {
        // SAFETY: the caller's promise.
        required(unsafe { handle.follow() })
    }
}

impl<H: Handle<Target = T>, T> FromC<H> for &Object<T> {
    unsafe fn from_c(handle: H) -> Self {
        // SAFETY: the object outlives the call.
        required(unsafe { handle.address().as_ref() })
    }
}

/// A handle that the program is destroying, with its count.
pub struct Owned<T>(pub Option<Shared<T>>);

impl<H: Handle<Target = T>, T> FromC<H> for Owned<T> {
    unsafe fn from_c(handle: H) -> Self {
        let address = handle.address();
        if address.is_null() {
            return Self(None);
        }
        // SAFETY: the program destroys a handle once, so the count that it was created with is taken once.
        Self(Some(unsafe { Arc::from_raw(address) }))
    }
}

/// Commands that still use the object keep it alive.
pub fn destroy<T>(_: vk::Device, _: Owned<T>, _: Allocator) {}

/// The handle of a device or of any of its children.
impl FromC<u64> for &Header {
    unsafe fn from_c(handle: u64) -> Self {
        // SAFETY: every object starts with a header.
        required(unsafe { std::ptr::with_exposed_provenance::<Header>(handle as usize).as_ref() })
    }
}

impl<'a> In<'a, vk::DebugUtilsObjectNameInfoEXT> {
    /// `None` for the objects that the loader makes or wraps.
    pub fn named_object(self) -> Option<&'a Header> {
        use vk::ObjectType as Type;
        let is_wrapped = [Type::INSTANCE, Type::PHYSICAL_DEVICE, Type::DEBUG_UTILS_MESSENGER_EXT, Type::SURFACE_KHR]
            .contains(&self.object_type);
        if !OUR_TYPES.contains(&self.object_type) || is_wrapped || self.object_handle == 0 {
            return None;
        }
        // SAFETY: the handle is of a type that this driver makes.
        Some(unsafe { FromC::from_c(self.object_handle) })
    }
}
