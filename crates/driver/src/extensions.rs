//! The extensions on offer. Those that Vulkan 1.3 took in are listed too, since programs look for them by name.

use std::ffi::{CStr, c_char};

use vulkanalia_sys as vk;

use crate::ffi::{In, List, Status, required};

/// The name less `VK_`, the version, and the device's commands less `vk` and the vendor's suffix.
pub struct Extension(&'static str, u32, &'static [&'static str]);

pub const INSTANCE: &[Extension] = &[
    Extension(
        "EXT_debug_utils",
        2,
        &[
            "SetDebugUtilsObjectName",
            "SetDebugUtilsObjectTag",
            "CmdBeginDebugUtilsLabel",
            "CmdEndDebugUtilsLabel",
            "CmdInsertDebugUtilsLabel",
            "QueueBeginDebugUtilsLabel",
            "QueueEndDebugUtilsLabel",
            "QueueInsertDebugUtilsLabel",
        ],
    ),
    Extension("KHR_device_group_creation", 1, &[]),
    Extension("KHR_external_fence_capabilities", 1, &[]),
    Extension("KHR_external_memory_capabilities", 1, &[]),
    Extension("KHR_external_semaphore_capabilities", 1, &[]),
    Extension("KHR_get_physical_device_properties2", 2, &[]),
    Extension("KHR_surface", 25, &[]),
    Extension("KHR_xlib_surface", 6, &[]),
];

pub const DEVICE: &[Extension] = &[
    Extension("EXT_descriptor_indexing", 2, &[]),
    Extension("EXT_host_query_reset", 1, &["ResetQueryPool"]),
    Extension("EXT_image_robustness", 1, &[]),
    Extension("EXT_inline_uniform_block", 1, &[]),
    Extension("EXT_memory_budget", 1, &[]),
    Extension("EXT_pipeline_creation_cache_control", 3, &[]),
    Extension("EXT_pipeline_creation_feedback", 1, &[]),
    Extension(
        "EXT_private_data",
        1,
        &["CreatePrivateDataSlot", "DestroyPrivateDataSlot", "GetPrivateData", "SetPrivateData"],
    ),
    Extension("EXT_robustness2", 1, &[]),
    Extension("EXT_scalar_block_layout", 1, &[]),
    Extension("EXT_shader_atomic_float", 1, &[]),
    Extension("EXT_shader_atomic_float2", 1, &[]),
    Extension("EXT_shader_image_atomic_int64", 1, &[]),
    Extension("EXT_shader_replicated_composites", 1, &[]),
    Extension("EXT_shader_subgroup_ballot", 1, &[]),
    Extension("EXT_shader_subgroup_vote", 1, &[]),
    Extension("EXT_subgroup_size_control", 2, &[]),
    Extension("EXT_texel_buffer_alignment", 1, &[]),
    Extension("KHR_16bit_storage", 1, &[]),
    Extension("KHR_8bit_storage", 1, &[]),
    Extension("KHR_bind_memory2", 1, &["BindBufferMemory2", "BindImageMemory2"]),
    Extension(
        "KHR_buffer_device_address",
        1,
        &["GetBufferDeviceAddress", "GetBufferOpaqueCaptureAddress", "GetDeviceMemoryOpaqueCaptureAddress"],
    ),
    Extension("KHR_cooperative_matrix", 2, &[]),
    Extension(
        "KHR_copy_commands2",
        1,
        &[
            "CmdBlitImage2",
            "CmdCopyBuffer2",
            "CmdCopyBufferToImage2",
            "CmdCopyImage2",
            "CmdCopyImageToBuffer2",
            "CmdResolveImage2",
        ],
    ),
    Extension("KHR_dedicated_allocation", 3, &[]),
    Extension(
        "KHR_descriptor_update_template",
        1,
        &["CreateDescriptorUpdateTemplate", "DestroyDescriptorUpdateTemplate", "UpdateDescriptorSetWithTemplate"],
    ),
    Extension("KHR_device_group", 4, &["CmdDispatchBase", "CmdSetDeviceMask", "GetDeviceGroupPeerMemoryFeatures"]),
    Extension("KHR_driver_properties", 1, &[]),
    Extension("KHR_format_feature_flags2", 2, &[]),
    Extension(
        "KHR_get_memory_requirements2",
        1,
        &["GetBufferMemoryRequirements2", "GetImageMemoryRequirements2", "GetImageSparseMemoryRequirements2"],
    ),
    Extension("KHR_image_format_list", 1, &[]),
    Extension("KHR_maintenance1", 2, &["TrimCommandPool"]),
    Extension("KHR_maintenance2", 1, &[]),
    Extension("KHR_maintenance3", 1, &["GetDescriptorSetLayoutSupport"]),
    Extension(
        "KHR_maintenance4",
        2,
        &[
            "GetDeviceBufferMemoryRequirements",
            "GetDeviceImageMemoryRequirements",
            "GetDeviceImageSparseMemoryRequirements",
        ],
    ),
    Extension("KHR_push_descriptor", 2, &["CmdPushDescriptorSet", "CmdPushDescriptorSetWithTemplate"]),
    Extension("KHR_relaxed_block_layout", 1, &[]),
    Extension("KHR_sampler_mirror_clamp_to_edge", 3, &[]),
    Extension("KHR_shader_atomic_int64", 1, &[]),
    Extension("KHR_shader_expect_assume", 1, &[]),
    Extension("KHR_shader_float16_int8", 1, &[]),
    Extension("KHR_shader_float_controls", 4, &[]),
    Extension("KHR_shader_integer_dot_product", 1, &[]),
    Extension("KHR_shader_maximal_reconvergence", 1, &[]),
    Extension("KHR_shader_non_semantic_info", 1, &[]),
    Extension("KHR_shader_subgroup_extended_types", 1, &[]),
    Extension("KHR_shader_subgroup_rotate", 2, &[]),
    Extension("KHR_shader_subgroup_uniform_control_flow", 1, &[]),
    Extension("KHR_spirv_1_4", 1, &[]),
    Extension("KHR_storage_buffer_storage_class", 1, &[]),
    Extension(
        "KHR_swapchain",
        70,
        &[
            "AcquireNextImage",
            "AcquireNextImage2",
            "CreateSwapchain",
            "DestroySwapchain",
            "GetDeviceGroupPresentCapabilities",
            "GetDeviceGroupSurfacePresentModes",
            "GetSwapchainImages",
            "QueuePresent",
        ],
    ),
    Extension(
        "KHR_synchronization2",
        1,
        &[
            "CmdPipelineBarrier2",
            "CmdResetEvent2",
            "CmdSetEvent2",
            "CmdWaitEvents2",
            "CmdWriteTimestamp2",
            "QueueSubmit2",
        ],
    ),
    Extension("KHR_timeline_semaphore", 2, &["GetSemaphoreCounterValue", "SignalSemaphore", "WaitSemaphores"]),
    Extension("KHR_uniform_buffer_standard_layout", 1, &[]),
    Extension("KHR_variable_pointers", 1, &[]),
    Extension("KHR_vulkan_memory_model", 3, &[]),
    Extension("KHR_workgroup_memory_explicit_layout", 1, &[]),
    Extension("KHR_zero_initialize_workgroup_memory", 1, &[]),
];

impl Extension {
    /// Whether `command` is one of its commands, by its full name.
    pub fn adds(&self, command: &str) -> bool {
        let vendor = &self.0[..3];
        command.strip_prefix("vk").and_then(|name| name.strip_suffix(vendor)).is_some_and(|name| self.2.contains(&name))
    }
}

pub fn list(offered: &[Extension], layer: Option<&CStr>, list: List<vk::ExtensionProperties>) -> Status {
    if layer.is_some() {
        return Err(vk::Result::ERROR_LAYER_NOT_PRESENT);
    }
    list.fill(offered.iter().map(|&Extension(name, spec_version, _)| vk::ExtensionProperties {
        extension_name: vk::StringArray::from_bytes(format!("VK_{name}").as_bytes()),
        spec_version,
    }))
}

pub fn enable<'a>(
    offered: &'static [Extension],
    names: impl Iterator<Item = In<'a, *const c_char>>,
) -> Status<Vec<&'static Extension>> {
    let find = |name: In<*const c_char>| {
        let name = required(name.follow()).to_string_lossy();
        offered.iter().find(|extension| name.strip_prefix("VK_") == Some(extension.0)).ok_or_else(|| {
            crate::output::refuse(format_args!("the extension {name} is not supported"));
            vk::Result::ERROR_EXTENSION_NOT_PRESENT
        })
    };
    names.map(find).collect()
}
