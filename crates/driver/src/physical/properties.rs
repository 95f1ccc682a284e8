//! The device's name, and the properties of Vulkan 1.1 to 1.3 and of extensions.

use spirkit_runtime::{KernelOptions, Memory};
use vulkanalia_sys::{self as vk, ByteArray, StringArray};

use super::PhysicalDevice;
use super::limits::{MAX_DESCRIPTORS, MAX_INLINE_BYTES, MAX_INVOCATIONS, OFFSET_ALIGNMENT, SAMPLE_COUNTS, limits};
use crate::ffi::Out;

/// Khronos has given us neither a vendor's nor a driver's number, and another's would set off its workarounds.
pub const VENDOR_ID: u32 = 0;
pub const CACHE_UUID: [u8; 16] = *b"spirkit cache 1\0";

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn core(device: &PhysicalDevice) -> vk::PhysicalDeviceProperties {
    let version = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let [major, minor, patch] = version.map(|part| part.parse().unwrap_or(0));
    vk::PhysicalDeviceProperties {
        api_version: device.api_version,
        driver_version: vk::make_version(major, minor, patch),
        vendor_id: VENDOR_ID,
        device_id: 0,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: StringArray::from_bytes(format!("spirkit {VERSION}").as_bytes()),
        pipeline_cache_uuid: ByteArray(CACHE_UUID),
        limits: limits(),
        sparse_properties: Default::default(),
    }
}

fn vulkan11(subgroup_size: u32) -> vk::PhysicalDeviceVulkan11Properties {
    use vk::SubgroupFeatureFlags as Operations;
    let operations = (Operations::BASIC | Operations::VOTE | Operations::ARITHMETIC | Operations::BALLOT)
        | (Operations::SHUFFLE | Operations::SHUFFLE_RELATIVE | Operations::CLUSTERED | Operations::QUAD)
        | (Operations::ROTATE | Operations::ROTATE_CLUSTERED | Operations::PARTITIONED_EXT);
    vk::PhysicalDeviceVulkan11Properties {
        device_uuid: ByteArray(*b"spirkit device\0\0"),
        driver_uuid: ByteArray(*b"spirkit driver\0\0"),
        subgroup_size,
        subgroup_supported_stages: vk::ShaderStageFlags::COMPUTE
            | vk::ShaderStageFlags::VERTEX
            | vk::ShaderStageFlags::FRAGMENT,
        subgroup_supported_operations: operations,
        subgroup_quad_operations_in_all_stages: vk::TRUE,
        max_multiview_view_count: 6,
        max_multiview_instance_index: (1 << 27) - 1,
        max_per_set_descriptors: MAX_DESCRIPTORS,
        max_memory_allocation_size: Memory::MAX_LEN,
        ..Default::default()
    }
}

fn vulkan12() -> vk::PhysicalDeviceVulkan12Properties {
    vk::PhysicalDeviceVulkan12Properties {
        driver_name: StringArray::from_bytes(b"spirkit"),
        driver_info: StringArray::from_bytes(format!("{VERSION}, not conformant").as_bytes()),
        conformance_version: Default::default(),
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
        shader_signed_zero_inf_nan_preserve_float16: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float32: vk::TRUE,
        shader_signed_zero_inf_nan_preserve_float64: vk::TRUE,
        shader_denorm_preserve_float16: vk::TRUE,
        shader_denorm_preserve_float32: vk::TRUE,
        shader_denorm_preserve_float64: vk::TRUE,
        shader_denorm_flush_to_zero_float16: vk::TRUE,
        shader_denorm_flush_to_zero_float32: vk::TRUE,
        shader_denorm_flush_to_zero_float64: vk::TRUE,
        shader_rounding_mode_rte_float16: vk::TRUE,
        shader_rounding_mode_rte_float32: vk::TRUE,
        shader_rounding_mode_rte_float64: vk::TRUE,
        shader_rounding_mode_rtz_float16: vk::TRUE,
        shader_rounding_mode_rtz_float32: vk::TRUE,
        shader_rounding_mode_rtz_float64: vk::TRUE,
        max_update_after_bind_descriptors_in_all_pools: u32::MAX,
        robust_buffer_access_update_after_bind: vk::TRUE,
        max_per_stage_descriptor_update_after_bind_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_input_attachments: 8,
        max_per_stage_update_after_bind_resources: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_input_attachments: 8,
        supported_depth_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
        supported_stencil_resolve_modes: vk::ResolveModeFlags::SAMPLE_ZERO,
        independent_resolve_none: vk::TRUE,
        independent_resolve: vk::TRUE,
        max_timeline_semaphore_value_difference: u64::MAX,
        framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
        ..Default::default()
    }
}

fn vulkan13() -> vk::PhysicalDeviceVulkan13Properties {
    let [min_subgroup_size, .., max_subgroup_size] = KernelOptions::SUBGROUP_SIZES;
    vk::PhysicalDeviceVulkan13Properties {
        min_subgroup_size,
        max_subgroup_size,
        max_compute_workgroup_subgroups: MAX_INVOCATIONS / min_subgroup_size,
        required_subgroup_size_stages: vk::ShaderStageFlags::COMPUTE,
        max_inline_uniform_block_size: MAX_INLINE_BYTES,
        max_per_stage_descriptor_inline_uniform_blocks: 32,
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: 32,
        max_descriptor_set_inline_uniform_blocks: 32,
        max_descriptor_set_update_after_bind_inline_uniform_blocks: 32,
        max_inline_uniform_total_size: 32 * MAX_INLINE_BYTES,
        storage_texel_buffer_offset_alignment_bytes: OFFSET_ALIGNMENT,
        storage_texel_buffer_offset_single_texel_alignment: vk::TRUE,
        uniform_texel_buffer_offset_alignment_bytes: OFFSET_ALIGNMENT,
        uniform_texel_buffer_offset_single_texel_alignment: vk::TRUE,
        max_buffer_size: Memory::MAX_LEN,
        ..Default::default()
    }
}

pub fn answer_chain(properties: &mut Out<vk::PhysicalDeviceProperties2>, device: &PhysicalDevice) {
    let (v11, v12, v13) = (vulkan11(device.options.subgroup_size), vulkan12(), vulkan13());
    let structures = fields! {
        PhysicalDeviceVulkan11Properties = v11[device_uuid..=max_memory_allocation_size],
        PhysicalDeviceIDProperties = v11[device_uuid..=device_luid_valid],
        PhysicalDeviceSubgroupProperties = v11[subgroup_size..=subgroup_quad_operations_in_all_stages],
        PhysicalDevicePointClippingProperties = v11[point_clipping_behavior],
        PhysicalDeviceMultiviewProperties = v11[max_multiview_view_count..=max_multiview_instance_index],
        PhysicalDeviceProtectedMemoryProperties = v11[protected_no_fault],
        PhysicalDeviceMaintenance3Properties = v11[max_per_set_descriptors..=max_memory_allocation_size],
        PhysicalDeviceVulkan12Properties = v12[driver_id..=framebuffer_integer_color_sample_counts],
        PhysicalDeviceDriverProperties = v12[driver_id..=conformance_version],
        PhysicalDeviceFloatControlsProperties = v12[denorm_behavior_independence..=shader_rounding_mode_rtz_float64],
        PhysicalDeviceDescriptorIndexingProperties = v12[
            max_update_after_bind_descriptors_in_all_pools..=max_descriptor_set_update_after_bind_input_attachments
        ],
        PhysicalDeviceDepthStencilResolveProperties = v12[supported_depth_resolve_modes..=independent_resolve],
        PhysicalDeviceSamplerFilterMinmaxProperties =
            v12[filter_minmax_single_component_formats..=filter_minmax_image_component_mapping],
        PhysicalDeviceTimelineSemaphoreProperties = v12[max_timeline_semaphore_value_difference],
        PhysicalDeviceVulkan13Properties = v13[min_subgroup_size..=max_buffer_size],
        PhysicalDeviceSubgroupSizeControlProperties = v13[min_subgroup_size..=required_subgroup_size_stages],
        PhysicalDeviceInlineUniformBlockProperties =
            v13[max_inline_uniform_block_size..=max_descriptor_set_update_after_bind_inline_uniform_blocks],
        PhysicalDeviceShaderIntegerDotProductProperties = v13[
            integer_dot_product_8bit_unsigned_accelerated
                ..=integer_dot_product_accumulating_saturating_64bit_mixed_signedness_accelerated
        ],
        PhysicalDeviceTexelBufferAlignmentProperties =
            v13[storage_texel_buffer_offset_alignment_bytes..=uniform_texel_buffer_offset_single_texel_alignment],
        PhysicalDeviceMaintenance4Properties = v13[max_buffer_size],
    };
    properties.chain().for_each(|mut link| structures.iter().for_each(|fields| fields.answer(&mut link)));
    if let Some(mut push) = chained!(properties, PhysicalDevicePushDescriptorProperties) {
        push.max_push_descriptors = 256;
    }
    if let Some(mut robustness) = chained!(properties, PhysicalDeviceRobustness2PropertiesKHR) {
        robustness.robust_storage_buffer_access_size_alignment = 1;
        robustness.robust_uniform_buffer_access_size_alignment = 1;
    }
    if let Some(mut vectors) = chained!(properties, PhysicalDeviceShaderLongVectorPropertiesEXT) {
        vectors.max_vector_components = spirkit_spirv::limits::MAX_VECTOR_COMPONENTS;
    }
    if let Some(mut derivatives) = chained!(properties, PhysicalDeviceComputeShaderDerivativesPropertiesKHR) {
        derivatives.mesh_and_task_shader_derivatives = vk::FALSE;
    }
    if let Some(mut matrices) = chained!(properties, PhysicalDeviceCooperativeMatrixPropertiesKHR) {
        matrices.cooperative_matrix_supported_stages = vk::ShaderStageFlags::COMPUTE;
    }
}
