//! The loader, and the Vulkan commands that are used.

use std::ffi::CStr;
use std::ptr;
use std::sync::OnceLock;

use libloading::Library;
use spirkit_job::Error;
use spirkit_job::image::Format;
use vulkanalia_sys as vk;

pub const fn version(minor: u32) -> u32 {
    1 << 22 | minor << 12
}

pub fn vulkan_format(format: Format) -> vk::Format {
    vk::Format::from_raw(format.vulkan().cast_signed())
}

macro_rules! commands {
    ($($(#[$doc:meta])* $table:ident { $($field:ident: $ty:ident,)+ })+) => {$(
        $(#[$doc])*
        pub struct $table { $(pub $field: vk::$ty,)+ }

        impl $table {
            /// `find` must give each command by its name, as `vkGet*ProcAddr` does.
            pub unsafe fn load(find: impl Fn(&CStr) -> vk::PFN_vkVoidFunction) -> Result<Self, Error> {
                Ok(Self { $($field: {
                    let name = CStr::from_bytes_until_nul(&concat!(stringify!($ty), "\0").as_bytes()["PFN_".len()..]);
                    let missing = || Error::Device(format!("Vulkan lacks {}", &stringify!($ty)["PFN_".len()..]));
                    let command = name.ok().and_then(&find).ok_or_else(missing)?;
                    // SAFETY: the command of this name has this type.
                    unsafe { std::mem::transmute::<unsafe extern "system" fn(), vk::$ty>(command) }
                },)+ })
            }
        }
    )+};
}

commands! {
    Global {
        create_instance: PFN_vkCreateInstance,
        instance_extensions: PFN_vkEnumerateInstanceExtensionProperties,
    }
    InstanceCommands {
        destroy_instance: PFN_vkDestroyInstance,
        physical_devices: PFN_vkEnumeratePhysicalDevices,
        properties: PFN_vkGetPhysicalDeviceProperties,
        properties2: PFN_vkGetPhysicalDeviceProperties2,
        features: PFN_vkGetPhysicalDeviceFeatures2,
        extensions: PFN_vkEnumerateDeviceExtensionProperties,
        queue_families: PFN_vkGetPhysicalDeviceQueueFamilyProperties,
        memory_properties: PFN_vkGetPhysicalDeviceMemoryProperties,
        format_properties: PFN_vkGetPhysicalDeviceFormatProperties,
        image_format_properties: PFN_vkGetPhysicalDeviceImageFormatProperties,
        create_device: PFN_vkCreateDevice,
        device_proc_addr: PFN_vkGetDeviceProcAddr,
    }
    /// Loaded only where there are cooperative matrices.
    MatrixCommands {
        matrix_properties: PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR,
    }
    /// Loaded only where buffers have addresses.
    AddressCommands {
        buffer_address: PFN_vkGetBufferDeviceAddress,
    }
    DeviceCommands {
        destroy_device: PFN_vkDestroyDevice,
        queue: PFN_vkGetDeviceQueue,
        submit: PFN_vkQueueSubmit,
        create_fence: PFN_vkCreateFence,
        destroy_fence: PFN_vkDestroyFence,
        reset_fences: PFN_vkResetFences,
        wait_for_fences: PFN_vkWaitForFences,
        allocate_memory: PFN_vkAllocateMemory,
        free_memory: PFN_vkFreeMemory,
        map_memory: PFN_vkMapMemory,
        create_buffer: PFN_vkCreateBuffer,
        destroy_buffer: PFN_vkDestroyBuffer,
        buffer_requirements: PFN_vkGetBufferMemoryRequirements,
        bind_buffer: PFN_vkBindBufferMemory,
        create_buffer_view: PFN_vkCreateBufferView,
        destroy_buffer_view: PFN_vkDestroyBufferView,
        create_image: PFN_vkCreateImage,
        destroy_image: PFN_vkDestroyImage,
        image_requirements: PFN_vkGetImageMemoryRequirements,
        bind_image: PFN_vkBindImageMemory,
        create_image_view: PFN_vkCreateImageView,
        destroy_image_view: PFN_vkDestroyImageView,
        create_sampler: PFN_vkCreateSampler,
        destroy_sampler: PFN_vkDestroySampler,
        create_set_layout: PFN_vkCreateDescriptorSetLayout,
        destroy_set_layout: PFN_vkDestroyDescriptorSetLayout,
        create_descriptor_pool: PFN_vkCreateDescriptorPool,
        destroy_descriptor_pool: PFN_vkDestroyDescriptorPool,
        allocate_sets: PFN_vkAllocateDescriptorSets,
        update_sets: PFN_vkUpdateDescriptorSets,
        create_shader_module: PFN_vkCreateShaderModule,
        destroy_shader_module: PFN_vkDestroyShaderModule,
        create_pipeline_layout: PFN_vkCreatePipelineLayout,
        destroy_pipeline_layout: PFN_vkDestroyPipelineLayout,
        create_compute_pipelines: PFN_vkCreateComputePipelines,
        create_graphics_pipelines: PFN_vkCreateGraphicsPipelines,
        create_render_pass: PFN_vkCreateRenderPass,
        destroy_render_pass: PFN_vkDestroyRenderPass,
        create_framebuffer: PFN_vkCreateFramebuffer,
        destroy_framebuffer: PFN_vkDestroyFramebuffer,
        destroy_pipeline: PFN_vkDestroyPipeline,
        create_command_pool: PFN_vkCreateCommandPool,
        destroy_command_pool: PFN_vkDestroyCommandPool,
        allocate_commands: PFN_vkAllocateCommandBuffers,
        begin_commands: PFN_vkBeginCommandBuffer,
        end_commands: PFN_vkEndCommandBuffer,
        barrier: PFN_vkCmdPipelineBarrier,
        fill_buffer: PFN_vkCmdFillBuffer,
        copy_buffer: PFN_vkCmdCopyBuffer,
        copy_buffer_to_image: PFN_vkCmdCopyBufferToImage,
        copy_image_to_buffer: PFN_vkCmdCopyImageToBuffer,
        clear_color: PFN_vkCmdClearColorImage,
        clear_depth: PFN_vkCmdClearDepthStencilImage,
        bind_pipeline: PFN_vkCmdBindPipeline,
        bind_sets: PFN_vkCmdBindDescriptorSets,
        push_constants: PFN_vkCmdPushConstants,
        dispatch: PFN_vkCmdDispatch,
        begin_render_pass: PFN_vkCmdBeginRenderPass,
        end_render_pass: PFN_vkCmdEndRenderPass,
        bind_vertices: PFN_vkCmdBindVertexBuffers,
        bind_indices: PFN_vkCmdBindIndexBuffer,
        draw: PFN_vkCmdDraw,
        draw_indexed: PFN_vkCmdDrawIndexed,
    }
}

/// The loader's entry point. The library stays loaded, since drivers leave threads behind.
pub fn loader() -> Result<vk::PFN_vkGetInstanceProcAddr, Error> {
    const NAME: &str = if cfg!(windows) {
        "vulkan-1.dll"
    } else if cfg!(target_vendor = "apple") {
        "libvulkan.1.dylib"
    } else {
        "libvulkan.so.1"
    };
    static LIBRARY: OnceLock<Result<Library, libloading::Error>> = OnceLock::new();
    let missing = |why: &libloading::Error| Error::Device(format!("the Vulkan loader is not installed: {why}"));
    // SAFETY: the loader's initialisers are sound to run at any time.
    let library = LIBRARY.get_or_init(|| unsafe { Library::new(NAME) }).as_ref().map_err(missing)?;
    // SAFETY: that symbol has this type.
    unsafe { library.get(b"vkGetInstanceProcAddr\0") }.map(|symbol| *symbol).map_err(|why| missing(&why))
}

/// `action` completes "Vulkan could not".
pub fn check(result: vk::Result, action: &str) -> Result<(), Error> {
    if result.as_raw() < 0 { Err(Error::Device(format!("Vulkan could not {action}: {result:?}"))) } else { Ok(()) }
}

/// Calls a command that gives a count, and then that many items.
pub fn enumerate<T: Clone + Default>(command: impl Fn(*mut u32, *mut T) -> vk::Result) -> Result<Vec<T>, Error> {
    let mut count = 0;
    check(command(&mut count, ptr::null_mut()), "list what it has")?;
    let mut items = vec![T::default(); count as usize];
    check(command(&mut count, items.as_mut_ptr()), "list what it has")?;
    items.truncate(count as usize);
    Ok(items)
}
