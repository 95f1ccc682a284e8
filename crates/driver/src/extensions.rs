//! The extensions on offer. Most of those that Vulkan 1.3 took in are listed too, since programs look for them by name.

use std::ffi::{CStr, c_char};

use vulkanalia_sys as vk;

use crate::ffi::{In, List, Status, required};
use crate::output;

pub struct Extension {
    /// Without `VK_`.
    pub name: &'static str,
    version: u32,
    /// Without `vk` and the vendor's suffix.
    commands: &'static [&'static str],
}

macro_rules! extensions {
    ($($name:ident $version:literal $(: $($command:ident)+)?;)+) => {
        &[$(Extension { name: stringify!($name), version: $version, commands: &[$($(stringify!($command)),+)?] }),+]
    };
}

pub const INSTANCE: &[Extension] = extensions! {
    EXT_debug_utils 2:
        SetDebugUtilsObjectName SetDebugUtilsObjectTag CmdBeginDebugUtilsLabel CmdEndDebugUtilsLabel
        CmdInsertDebugUtilsLabel QueueBeginDebugUtilsLabel QueueEndDebugUtilsLabel QueueInsertDebugUtilsLabel
        CreateDebugUtilsMessenger DestroyDebugUtilsMessenger SubmitDebugUtilsMessage;
    EXT_headless_surface 1: CreateHeadlessSurface;
    KHR_device_group_creation 1: EnumeratePhysicalDeviceGroups;
    KHR_external_fence_capabilities 1: GetPhysicalDeviceExternalFenceProperties;
    KHR_external_memory_capabilities 1: GetPhysicalDeviceExternalBufferProperties;
    KHR_external_semaphore_capabilities 1: GetPhysicalDeviceExternalSemaphoreProperties;
    KHR_get_physical_device_properties2 2:
        GetPhysicalDeviceFeatures2 GetPhysicalDeviceProperties2 GetPhysicalDeviceFormatProperties2
        GetPhysicalDeviceImageFormatProperties2 GetPhysicalDeviceQueueFamilyProperties2
        GetPhysicalDeviceMemoryProperties2 GetPhysicalDeviceSparseImageFormatProperties2;
    KHR_surface 25:
        GetPhysicalDeviceSurfaceSupport GetPhysicalDeviceSurfaceCapabilities GetPhysicalDeviceSurfaceFormats
        GetPhysicalDeviceSurfacePresentModes DestroySurface;
    KHR_xcb_surface 6: CreateXcbSurface GetPhysicalDeviceXcbPresentationSupport;
    KHR_xlib_surface 6: CreateXlibSurface GetPhysicalDeviceXlibPresentationSupport;
};

pub const DEVICE: &[Extension] = extensions! {
    EXT_descriptor_indexing 2;
    EXT_extended_dynamic_state 1:
        CmdBindVertexBuffers2 CmdSetCullMode CmdSetDepthBoundsTestEnable CmdSetDepthCompareOp CmdSetDepthTestEnable
        CmdSetDepthWriteEnable CmdSetFrontFace CmdSetPrimitiveTopology CmdSetScissorWithCount CmdSetStencilOp
        CmdSetStencilTestEnable CmdSetViewportWithCount;
    EXT_host_query_reset 1: ResetQueryPool;
    EXT_image_robustness 1;
    EXT_index_type_uint8 1;
    EXT_inline_uniform_block 1;
    EXT_memory_budget 1;
    EXT_pipeline_creation_cache_control 3;
    EXT_pipeline_creation_feedback 1;
    EXT_private_data 1: CreatePrivateDataSlot DestroyPrivateDataSlot GetPrivateData SetPrivateData;
    EXT_robustness2 1;
    EXT_scalar_block_layout 1;
    EXT_shader_atomic_float 1;
    EXT_shader_atomic_float2 1;
    EXT_shader_demote_to_helper_invocation 1;
    EXT_shader_image_atomic_int64 1;
    EXT_shader_long_vector 1;
    EXT_shader_replicated_composites 1;
    EXT_shader_subgroup_ballot 1;
    EXT_shader_subgroup_partitioned 1;
    EXT_shader_subgroup_vote 1;
    EXT_subgroup_size_control 2;
    EXT_texel_buffer_alignment 1;
    EXT_tooling_info 1: GetPhysicalDeviceToolProperties;
    GOOGLE_decorate_string 1;
    GOOGLE_hlsl_functionality1 1;
    GOOGLE_user_type 1;
    KHR_16bit_storage 1;
    KHR_8bit_storage 1;
    KHR_bind_memory2 1: BindBufferMemory2 BindImageMemory2;
    KHR_buffer_device_address 1:
        GetBufferDeviceAddress GetBufferOpaqueCaptureAddress GetDeviceMemoryOpaqueCaptureAddress;
    KHR_compute_shader_derivatives 1;
    KHR_cooperative_matrix 2: GetPhysicalDeviceCooperativeMatrixProperties;
    KHR_copy_commands2 1:
        CmdBlitImage2 CmdCopyBuffer2 CmdCopyBufferToImage2 CmdCopyImage2 CmdCopyImageToBuffer2 CmdResolveImage2;
    KHR_create_renderpass2 1: CmdBeginRenderPass2 CmdEndRenderPass2 CmdNextSubpass2 CreateRenderPass2;
    KHR_dedicated_allocation 3;
    KHR_depth_stencil_resolve 1;
    KHR_descriptor_update_template 1:
        CreateDescriptorUpdateTemplate DestroyDescriptorUpdateTemplate UpdateDescriptorSetWithTemplate;
    KHR_device_group 4: CmdDispatchBase CmdSetDeviceMask GetDeviceGroupPeerMemoryFeatures;
    KHR_draw_indirect_count 1: CmdDrawIndexedIndirectCount CmdDrawIndirectCount;
    KHR_driver_properties 1;
    KHR_dynamic_rendering 1: CmdBeginRendering CmdEndRendering;
    KHR_external_fence 1;
    KHR_external_memory 1;
    KHR_external_semaphore 1;
    KHR_format_feature_flags2 2;
    KHR_get_memory_requirements2 1:
        GetBufferMemoryRequirements2 GetImageMemoryRequirements2 GetImageSparseMemoryRequirements2;
    KHR_image_format_list 1;
    KHR_imageless_framebuffer 1;
    KHR_maintenance1 2: TrimCommandPool;
    KHR_maintenance2 1;
    KHR_maintenance3 1: GetDescriptorSetLayoutSupport;
    KHR_maintenance4 2:
        GetDeviceBufferMemoryRequirements GetDeviceImageMemoryRequirements GetDeviceImageSparseMemoryRequirements;
    KHR_multiview 1;
    KHR_push_descriptor 2: CmdPushDescriptorSet CmdPushDescriptorSetWithTemplate;
    KHR_relaxed_block_layout 1;
    KHR_sampler_mirror_clamp_to_edge 3;
    KHR_separate_depth_stencil_layouts 1;
    KHR_shader_atomic_int64 1;
    KHR_shader_clock 1;
    KHR_shader_draw_parameters 1;
    KHR_shader_expect_assume 1;
    KHR_shader_float16_int8 1;
    KHR_shader_float_controls 4;
    KHR_shader_fma 1;
    KHR_shader_integer_dot_product 1;
    KHR_shader_maximal_reconvergence 1;
    KHR_shader_non_semantic_info 1;
    KHR_shader_quad_control 1;
    KHR_shader_relaxed_extended_instruction 1;
    KHR_shader_subgroup_extended_types 1;
    KHR_shader_subgroup_rotate 2;
    KHR_shader_subgroup_uniform_control_flow 1;
    KHR_shader_terminate_invocation 1;
    KHR_spirv_1_4 1;
    KHR_storage_buffer_storage_class 1;
    KHR_swapchain 70:
        AcquireNextImage AcquireNextImage2 CreateSwapchain DestroySwapchain GetDeviceGroupPresentCapabilities
        GetDeviceGroupSurfacePresentModes GetSwapchainImages QueuePresent GetPhysicalDevicePresentRectangles;
    KHR_swapchain_mutable_format 1;
    KHR_synchronization2 1:
        CmdPipelineBarrier2 CmdResetEvent2 CmdSetEvent2 CmdWaitEvents2 CmdWriteTimestamp2 QueueSubmit2;
    KHR_timeline_semaphore 2: GetSemaphoreCounterValue SignalSemaphore WaitSemaphores;
    KHR_uniform_buffer_standard_layout 1;
    KHR_variable_pointers 1;
    KHR_vulkan_memory_model 3;
    KHR_workgroup_memory_explicit_layout 1;
    KHR_zero_initialize_workgroup_memory 1;
    NV_shader_subgroup_partitioned 1;
};

impl Extension {
    /// If it has the command of this full name: the name without its vendor's suffix.
    pub fn command<'a>(&self, name: &'a str) -> Option<&'a str> {
        let plain = name.strip_suffix(self.name.split_once('_')?.0)?;
        if self.commands.contains(&plain.strip_prefix("vk")?) { Some(plain) } else { None }
    }
}

pub fn list(
    offered: impl IntoIterator<Item = &'static Extension>,
    layer: Option<&CStr>,
    list: List<vk::ExtensionProperties>,
) -> Status {
    if layer.is_some() {
        return Err(vk::Result::ERROR_LAYER_NOT_PRESENT);
    }
    list.fill(offered.into_iter().map(|extension| vk::ExtensionProperties {
        extension_name: vk::StringArray::from_bytes(format!("VK_{}", extension.name).as_bytes()),
        spec_version: extension.version,
    }))
}

pub fn enable<'a>(
    offered: &'static [Extension],
    names: impl Iterator<Item = In<'a, *const c_char>>,
) -> Status<Vec<&'static Extension>> {
    let find = |name: In<*const c_char>| {
        let name = required(name.follow()).to_string_lossy();
        offered.iter().find(|extension| name.strip_prefix("VK_") == Some(extension.name)).ok_or_else(|| {
            output::refuse(format_args!("the extension {name} is not supported"));
            vk::Result::ERROR_EXTENSION_NOT_PRESENT
        })
    };
    names.map(find).collect()
}
