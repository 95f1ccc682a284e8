//! Every command that the driver has, by name.

use std::ffi::CStr;

use spirkit_runtime::image::Sampler;
use vulkanalia_sys as vk;

use crate::device::DeviceRef;
use crate::extensions::Extension;
use crate::ffi::{EntryPoint, Ignored, Status, Wrap, WrapFirst, destroy};
use crate::graphics::{framebuffer, render_pass};
use crate::object::Shared;
use crate::physical::formats;
use crate::record::{bind, compute, draw, ordering, passes, transfer};
use crate::*;

/// A function from a name to its entry point. Each name is that of the C signature, after `PFN_`.
///
/// The commands after `first_only` are grouped by a function that takes only their first argument: most of them have
/// nothing to do on this device. Those that are `refused` belong to features that are not on offer.
macro_rules! table {
    (
        $table:ident;
        $($name:ident => $function:expr,)+
        $(@first_only $stand_in:expr => [$($ignored:ident)+])*
        $(@refused [$($refused:ident)+])?
    ) => {
        fn $table(name: &str) -> Option<EntryPoint> {
            Some(match &*format!("PFN_{name}") {
                $(stringify!($name) => <vk::$name as Wrap<_, _>>::wrap($function),)+
                $($(stringify!($ignored) => <vk::$ignored as WrapFirst<_, _>>::wrap($stand_in),)+)*
                $($(stringify!($refused) => <vk::$refused as WrapFirst<_, _>>::wrap(|_: Ignored| {
                    output::fail::<()>(format_args!("{} is not supported", &stringify!($refused)[4..]))
                }),)+)?
                _ => return None,
            })
        }
    };
}

fn nothing(_: Ignored) {}

fn success(_: Ignored) -> Status {
    Ok(())
}

fn zero<T: Default>(_: Ignored) -> T {
    T::default()
}

table! { global;
    PFN_vkGetInstanceProcAddr => for_instance,
    PFN_vkEnumerateInstanceVersion => instance::version,
    PFN_vkEnumerateInstanceExtensionProperties => instance::extensions,
    PFN_vkEnumerateInstanceLayerProperties => instance::layers,
    PFN_vkCreateInstance => instance::create,
}

table! { of_instance;
    PFN_vkDestroyInstance => instance::destroy,
    PFN_vkEnumeratePhysicalDevices => instance::devices,
    PFN_vkEnumeratePhysicalDeviceGroups => instance::device_groups,
    PFN_vkCreateDebugUtilsMessengerEXT => instance::create_messenger,
    PFN_vkDestroyDebugUtilsMessengerEXT => instance::destroy_messenger,
    PFN_vkCreateHeadlessSurfaceEXT => surface::create_headless,
    PFN_vkCreateXcbSurfaceKHR => surface::create_xcb,
    PFN_vkCreateXlibSurfaceKHR => surface::create_xlib,
    PFN_vkDestroySurfaceKHR => surface::destroy,
    @first_only nothing => [PFN_vkSubmitDebugUtilsMessageEXT]
}

table! { of_physical_device;
    PFN_vkCreateDevice => device::create,
    PFN_vkEnumerateDeviceExtensionProperties => physical::extensions,
    PFN_vkEnumerateDeviceLayerProperties => physical::none::<vk::LayerProperties>,
    PFN_vkGetPhysicalDeviceToolProperties => physical::none::<vk::PhysicalDeviceToolProperties>,
    PFN_vkGetPhysicalDeviceFeatures => physical::features,
    PFN_vkGetPhysicalDeviceFeatures2 => physical::features2,
    PFN_vkGetPhysicalDeviceProperties => physical::properties,
    PFN_vkGetPhysicalDeviceProperties2 => physical::properties2,
    PFN_vkGetPhysicalDeviceMemoryProperties => physical::memory,
    PFN_vkGetPhysicalDeviceMemoryProperties2 => physical::memory2,
    PFN_vkGetPhysicalDeviceQueueFamilyProperties => physical::queue_families,
    PFN_vkGetPhysicalDeviceQueueFamilyProperties2 => physical::queue_families2,
    PFN_vkGetPhysicalDeviceExternalBufferProperties => physical::external_buffer,
    PFN_vkGetPhysicalDeviceExternalFenceProperties => physical::external_fence,
    PFN_vkGetPhysicalDeviceExternalSemaphoreProperties => physical::external_semaphore,
    PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR => physical::cooperative_matrices,
    PFN_vkGetPhysicalDeviceFormatProperties => formats::properties,
    PFN_vkGetPhysicalDeviceFormatProperties2 => formats::properties2,
    PFN_vkGetPhysicalDeviceImageFormatProperties => formats::image_properties,
    PFN_vkGetPhysicalDeviceImageFormatProperties2 => formats::image_properties2,
    PFN_vkGetPhysicalDeviceSparseImageFormatProperties => formats::sparse_properties,
    PFN_vkGetPhysicalDeviceSparseImageFormatProperties2 => formats::nothing_sparse,
    PFN_vkGetPhysicalDeviceSurfaceSupportKHR => surface::is_supported,
    PFN_vkGetPhysicalDeviceSurfaceCapabilitiesKHR => surface::capabilities,
    PFN_vkGetPhysicalDeviceSurfaceFormatsKHR => surface::formats,
    PFN_vkGetPhysicalDeviceSurfacePresentModesKHR => surface::present_modes,
    PFN_vkGetPhysicalDevicePresentRectanglesKHR => surface::rectangles,
    @first_only surface::has_x11 => [
        PFN_vkGetPhysicalDeviceXcbPresentationSupportKHR PFN_vkGetPhysicalDeviceXlibPresentationSupportKHR
    ]
}

table! { of_device;
    PFN_vkGetDeviceProcAddr => for_device,
    PFN_vkDestroyDevice => device::destroy,
    PFN_vkGetDeviceQueue => device::queue,
    PFN_vkGetDeviceQueue2 => device::queue2,
    PFN_vkDeviceWaitIdle => device::wait_idle,
    PFN_vkGetDeviceGroupPeerMemoryFeatures => device::peer_memory_features,

    PFN_vkSetDebugUtilsObjectNameEXT => object::set_name,
    PFN_vkCreatePrivateDataSlot => object::create_slot,
    PFN_vkDestroyPrivateDataSlot => destroy::<object::PrivateDataSlot>,
    PFN_vkSetPrivateData => object::set_private,
    PFN_vkGetPrivateData => object::get_private,

    PFN_vkAllocateMemory => memory::allocate,
    PFN_vkFreeMemory => memory::free,
    PFN_vkMapMemory => memory::map,
    PFN_vkGetDeviceMemoryCommitment => memory::commitment,
    PFN_vkCreateBuffer => memory::create_buffer,
    PFN_vkDestroyBuffer => destroy::<memory::Buffer>,
    PFN_vkGetBufferMemoryRequirements => memory::buffer_requirements,
    PFN_vkGetBufferMemoryRequirements2 => memory::buffer_requirements2,
    PFN_vkGetDeviceBufferMemoryRequirements => memory::planned_buffer_requirements,
    PFN_vkBindBufferMemory => memory::bind_buffer,
    PFN_vkBindBufferMemory2 => memory::bind_buffers,
    PFN_vkGetBufferDeviceAddress => memory::buffer_address,

    PFN_vkCreateImage => image::create,
    PFN_vkDestroyImage => destroy::<image::Image>,
    PFN_vkGetImageMemoryRequirements => image::requirements,
    PFN_vkGetImageMemoryRequirements2 => image::requirements2,
    PFN_vkGetDeviceImageMemoryRequirements => image::planned_requirements,
    PFN_vkGetImageSparseMemoryRequirements => formats::nothing_sparse,
    PFN_vkGetImageSparseMemoryRequirements2 => formats::nothing_sparse,
    PFN_vkGetDeviceImageSparseMemoryRequirements => formats::nothing_sparse,
    PFN_vkBindImageMemory => image::bind,
    PFN_vkBindImageMemory2 => image::bind_all,
    PFN_vkGetImageSubresourceLayout => image::subresource_layout,
    PFN_vkCreateImageView => image::create_view,
    PFN_vkDestroyImageView => destroy::<image::View>,
    PFN_vkCreateBufferView => image::create_buffer_view,
    PFN_vkDestroyBufferView => destroy::<image::View>,
    PFN_vkCreateSampler => sampler::create,
    PFN_vkDestroySampler => destroy::<Sampler>,

    PFN_vkCreateDescriptorSetLayout => descriptor::set::create_layout,
    PFN_vkDestroyDescriptorSetLayout => destroy::<descriptor::set::SetLayout>,
    PFN_vkGetDescriptorSetLayoutSupport => descriptor::set::layout_support,
    PFN_vkCreateDescriptorPool => descriptor::pool::create,
    PFN_vkDestroyDescriptorPool => destroy::<descriptor::pool::DescriptorPool>,
    PFN_vkResetDescriptorPool => descriptor::pool::reset,
    PFN_vkAllocateDescriptorSets => descriptor::pool::allocate,
    PFN_vkFreeDescriptorSets => descriptor::pool::free,
    PFN_vkUpdateDescriptorSets => descriptor::update::update_sets,
    PFN_vkCreateDescriptorUpdateTemplate => descriptor::update::create_template,
    PFN_vkDestroyDescriptorUpdateTemplate => destroy::<descriptor::update::Template>,
    PFN_vkUpdateDescriptorSetWithTemplate => descriptor::update::update_with_template,

    PFN_vkCreateShaderModule => shader::create,
    PFN_vkDestroyShaderModule => destroy::<shader::ShaderModule>,
    PFN_vkCreatePipelineLayout => pipeline::create_layout,
    PFN_vkDestroyPipelineLayout => destroy::<pipeline::PipelineLayout>,
    PFN_vkCreateComputePipelines => pipeline::create_compute,
    PFN_vkCreateGraphicsPipelines => pipeline::create_graphics,
    PFN_vkDestroyPipeline => destroy::<pipeline::Pipeline>,
    PFN_vkCreatePipelineCache => pipeline_cache::create,
    PFN_vkDestroyPipelineCache => destroy::<pipeline_cache::PipelineCache>,
    PFN_vkGetPipelineCacheData => pipeline_cache::data,

    PFN_vkQueueSubmit => sync::submit,
    PFN_vkQueueSubmit2 => sync::submit2,
    PFN_vkQueueWaitIdle => sync::queue_wait_idle,
    PFN_vkCreateFence => sync::create_fence,
    PFN_vkDestroyFence => destroy::<sync::Fence>,
    PFN_vkResetFences => sync::reset_fences,
    PFN_vkGetFenceStatus => sync::fence_status,
    PFN_vkWaitForFences => sync::wait_for_fences,
    PFN_vkCreateSemaphore => sync::create_semaphore,
    PFN_vkDestroySemaphore => destroy::<sync::Semaphore>,
    PFN_vkGetSemaphoreCounterValue => sync::semaphore_value,
    PFN_vkWaitSemaphores => sync::wait_for_semaphores,
    PFN_vkSignalSemaphore => sync::signal_semaphore,
    PFN_vkCreateEvent => sync::create_event,
    PFN_vkDestroyEvent => destroy::<sync::Event>,
    PFN_vkGetEventStatus => sync::event_status,
    PFN_vkSetEvent => sync::set_event::<true>,
    PFN_vkResetEvent => sync::set_event::<false>,

    PFN_vkCreateQueryPool => query::create_pool,
    PFN_vkDestroyQueryPool => destroy::<query::QueryPool>,
    PFN_vkResetQueryPool => query::reset,
    PFN_vkGetQueryPoolResults => query::results,

    PFN_vkCreateCommandPool => record::create_pool,
    PFN_vkDestroyCommandPool => destroy::<record::CommandPool>,
    PFN_vkResetCommandPool => record::reset_pool,
    PFN_vkAllocateCommandBuffers => record::allocate,
    PFN_vkFreeCommandBuffers => record::free,
    PFN_vkBeginCommandBuffer => record::reset,
    PFN_vkResetCommandBuffer => record::reset,
    PFN_vkEndCommandBuffer => record::end,
    PFN_vkCmdExecuteCommands => record::execute,

    PFN_vkCmdBindPipeline => bind::bind_pipeline,
    PFN_vkCmdBindDescriptorSets => bind::bind_sets,
    PFN_vkCmdPushDescriptorSetKHR => bind::push_descriptors,
    PFN_vkCmdPushDescriptorSetWithTemplateKHR => bind::push_with_template,
    PFN_vkCmdPushConstants => bind::push_constants,
    PFN_vkCmdDispatch => compute::dispatch,
    PFN_vkCmdDispatchBase => compute::dispatch_base,
    PFN_vkCmdDispatchIndirect => compute::dispatch_indirect,

    PFN_vkCmdCopyBuffer => transfer::copy_buffer,
    PFN_vkCmdCopyBuffer2 => transfer::copy_buffer2,
    PFN_vkCmdCopyBufferToImage => transfer::copy_to_image,
    PFN_vkCmdCopyBufferToImage2 => transfer::copy_to_image2,
    PFN_vkCmdCopyImageToBuffer => transfer::copy_from_image,
    PFN_vkCmdCopyImageToBuffer2 => transfer::copy_from_image2,
    PFN_vkCmdCopyImage => transfer::copy_image,
    PFN_vkCmdCopyImage2 => transfer::copy_image2,
    PFN_vkCmdResolveImage => transfer::resolve,
    PFN_vkCmdResolveImage2 => transfer::resolve2,
    PFN_vkCmdBlitImage => transfer::blit,
    PFN_vkCmdBlitImage2 => transfer::blit2,
    PFN_vkCmdUpdateBuffer => transfer::update_buffer,
    PFN_vkCmdFillBuffer => transfer::fill_buffer,
    PFN_vkCmdClearColorImage => transfer::clear_color,
    PFN_vkCmdClearDepthStencilImage => transfer::clear_depth_stencil,

    PFN_vkCmdPipelineBarrier => ordering::barrier,
    PFN_vkCmdPipelineBarrier2 => ordering::barrier2,
    PFN_vkCmdSetEvent => ordering::set_event::<true>,
    PFN_vkCmdSetEvent2 => ordering::set_event::<true>,
    PFN_vkCmdResetEvent => ordering::set_event::<false>,
    PFN_vkCmdResetEvent2 => ordering::set_event::<false>,
    PFN_vkCmdWaitEvents => ordering::wait_events,
    PFN_vkCmdWaitEvents2 => ordering::wait_events2,
    PFN_vkCmdWriteTimestamp => ordering::write_timestamp,
    PFN_vkCmdWriteTimestamp2 => ordering::write_timestamp,
    PFN_vkCmdResetQueryPool => ordering::reset_queries,
    PFN_vkCmdCopyQueryPoolResults => ordering::copy_queries,
    PFN_vkCmdEndQuery => ordering::end_query,

    PFN_vkCreateRenderPass => render_pass::create,
    PFN_vkCreateRenderPass2 => render_pass::create2,
    PFN_vkDestroyRenderPass => destroy::<render_pass::RenderPass>,
    PFN_vkGetRenderAreaGranularity => render_pass::granularity,
    PFN_vkCreateFramebuffer => framebuffer::create,
    PFN_vkDestroyFramebuffer => destroy::<framebuffer::Framebuffer>,
    PFN_vkCmdBeginRenderPass => passes::begin,
    PFN_vkCmdBeginRenderPass2 => passes::begin,
    PFN_vkCmdBeginRendering => passes::begin_rendering,
    PFN_vkCmdClearAttachments => passes::clear_attachments,

    PFN_vkCmdBindIndexBuffer => draw::bind_indices,
    PFN_vkCmdBindVertexBuffers => draw::bind_vertices,
    PFN_vkCmdBindVertexBuffers2 => draw::bind_vertices2,
    PFN_vkCmdDraw => draw::draw,
    PFN_vkCmdDrawIndexed => draw::draw_indexed,
    PFN_vkCmdDrawIndirect => draw::draw_indirect::<false>,
    PFN_vkCmdDrawIndexedIndirect => draw::draw_indirect::<true>,
    PFN_vkCmdDrawIndirectCount => draw::draw_indirect_count::<false>,
    PFN_vkCmdDrawIndexedIndirectCount => draw::draw_indirect_count::<true>,
    PFN_vkCmdSetBlendConstants => draw::set_blend_constants,
    PFN_vkCmdSetCullMode => draw::set_cull_mode,
    PFN_vkCmdSetDepthBias => draw::set_depth_bias,
    PFN_vkCmdSetDepthBiasEnable => draw::set_has_depth_bias,
    PFN_vkCmdSetDepthBounds => draw::set_depth_bounds,
    PFN_vkCmdSetDepthBoundsTestEnable => draw::set_depth_bounds_test,
    PFN_vkCmdSetDepthCompareOp => draw::set_depth_compare,
    PFN_vkCmdSetDepthTestEnable => draw::set_depth_test,
    PFN_vkCmdSetDepthWriteEnable => draw::set_depth_write,
    PFN_vkCmdSetFrontFace => draw::set_front_face,
    PFN_vkCmdSetLineWidth => draw::set_line_width,
    PFN_vkCmdSetPrimitiveRestartEnable => draw::set_primitive_restart,
    PFN_vkCmdSetPrimitiveTopology => draw::set_topology,
    PFN_vkCmdSetRasterizerDiscardEnable => draw::set_rasterizer_discard,
    PFN_vkCmdSetScissor => draw::set_scissors_from,
    PFN_vkCmdSetScissorWithCount => draw::set_scissors,
    PFN_vkCmdSetStencilCompareMask => draw::set_stencil_compare_mask,
    PFN_vkCmdSetStencilOp => draw::set_stencil_ops,
    PFN_vkCmdSetStencilReference => draw::set_stencil_reference,
    PFN_vkCmdSetStencilTestEnable => draw::set_stencil_test,
    PFN_vkCmdSetStencilWriteMask => draw::set_stencil_write_mask,
    PFN_vkCmdSetViewport => draw::set_viewports_from,
    PFN_vkCmdSetViewportWithCount => draw::set_viewports,

    PFN_vkCreateSwapchainKHR => swapchain::create,
    PFN_vkDestroySwapchainKHR => destroy::<swapchain::Swapchain>,
    PFN_vkGetSwapchainImagesKHR => swapchain::images,
    PFN_vkAcquireNextImageKHR => swapchain::acquire,
    PFN_vkAcquireNextImage2KHR => swapchain::acquire2,
    PFN_vkQueuePresentKHR => swapchain::present,
    PFN_vkGetDeviceGroupPresentCapabilitiesKHR => surface::group_capabilities,
    PFN_vkGetDeviceGroupSurfacePresentModesKHR => surface::group_modes,

    @first_only ordering::begin_query => [PFN_vkCmdBeginQuery]
    @first_only passes::next_subpass => [PFN_vkCmdNextSubpass PFN_vkCmdNextSubpass2]
    @first_only passes::end => [PFN_vkCmdEndRenderPass PFN_vkCmdEndRenderPass2 PFN_vkCmdEndRendering]
    @first_only success => [
        PFN_vkFlushMappedMemoryRanges PFN_vkInvalidateMappedMemoryRanges PFN_vkMergePipelineCaches
        PFN_vkSetDebugUtilsObjectTagEXT
    ]
    @first_only zero::<u64> => [PFN_vkGetBufferOpaqueCaptureAddress PFN_vkGetDeviceMemoryOpaqueCaptureAddress]
    @first_only nothing => [
        PFN_vkUnmapMemory PFN_vkTrimCommandPool PFN_vkCmdSetDeviceMask
        PFN_vkCmdBeginDebugUtilsLabelEXT PFN_vkCmdEndDebugUtilsLabelEXT PFN_vkCmdInsertDebugUtilsLabelEXT
        PFN_vkQueueBeginDebugUtilsLabelEXT PFN_vkQueueEndDebugUtilsLabelEXT PFN_vkQueueInsertDebugUtilsLabelEXT
        PFN_vkDestroySamplerYcbcrConversion
    ]
    @refused [PFN_vkCreateSamplerYcbcrConversion PFN_vkQueueBindSparse]
}

/// A command of Vulkan itself, or of one of `extensions`. One that Vulkan took in is the core one with a suffix.
fn find<'a>(
    table: fn(&str) -> Option<EntryPoint>,
    name: &str,
    extensions: impl IntoIterator<Item = &'a Extension>,
) -> Option<EntryPoint> {
    if !name.ends_with("KHR") && !name.ends_with("EXT") {
        return table(name);
    }
    let plain = extensions.into_iter().chain(extensions::INSTANCE).find_map(|extension| extension.command(name))?;
    table(name).or_else(|| table(plain))
}

pub fn for_physical_device(name: Option<&CStr>) -> Option<EntryPoint> {
    find(of_physical_device, name?.to_str().ok()?, extensions::DEVICE)
}

/// The loader itself hides what belongs to an instance's extensions that are not enabled.
pub fn for_instance(instance: Option<Shared<instance::Instance>>, name: Option<&CStr>) -> Option<EntryPoint> {
    let name = name?.to_str().ok()?;
    if instance.is_none() {
        return global(name);
    }
    [global, of_instance, of_physical_device, of_device]
        .into_iter()
        .find_map(|table| find(table, name, extensions::DEVICE))
}

fn for_device(device: DeviceRef, name: Option<&CStr>) -> Option<EntryPoint> {
    find(of_device, name?.to_str().ok()?, device.extensions.iter().copied())
}
