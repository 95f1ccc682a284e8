//! The features on offer.

use std::mem::offset_of;

use vulkanalia_sys as vk;

use crate::ffi::{Fields, In};

/// A `vk::$ty` with the first features true. The rest are named in `$lacking`, each with its offset.
macro_rules! offering {
    ($ty:ident: $($on:ident)+; lacking into $lacking:ident at $home:ident: $($off:ident)+) => {{
        $lacking.extend([$((offset_of!(Features, $home.$off), stringify!($off))),+]);
        #[allow(clippy::needless_update)]
        let offered = vk::$ty { $($on: vk::TRUE,)+ ..Default::default() };
        offered
    }};
}

/// The [`Fields`] of structures whose features are given in order.
macro_rules! extension_features {
    ($($ty:ident = $features:expr,)+) => {
        [$({
            let features = &$features;
            Fields::new::<vk::$ty, _, _>(vk::$ty::default().s_type, features, features)
        }),+]
    };
}

const ON: vk::Bool32 = vk::TRUE;
const SPARSE: vk::Bool32 = vk::FALSE;

pub struct Features {
    v10: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features,
    v12: vk::PhysicalDeviceVulkan12Features,
    v13: vk::PhysicalDeviceVulkan13Features,
    /// The name of each feature above that is false, by its offset.
    lacking: Vec<(usize, &'static str)>,
}

impl Features {
    pub fn new() -> Self {
        let mut lacking = Vec::new();
        let v10 = offering! { PhysicalDeviceFeatures:
            robust_buffer_access image_cube_array shader_float64 shader_int64 shader_int16 shader_resource_min_lod
            shader_image_gather_extended shader_storage_image_extended_formats shader_storage_image_multisample
            shader_storage_image_read_without_format shader_storage_image_write_without_format
            shader_uniform_buffer_array_dynamic_indexing shader_sampled_image_array_dynamic_indexing
            shader_storage_buffer_array_dynamic_indexing shader_storage_image_array_dynamic_indexing
            texture_compression_bc fragment_stores_and_atomics vertex_pipeline_stores_and_atomics
            full_draw_index_uint32 multi_draw_indirect draw_indirect_first_instance shader_clip_distance
            shader_cull_distance depth_clamp depth_bias_clamp depth_bounds fill_mode_non_solid wide_lines large_points
            sample_rate_shading variable_multisample_rate alpha_to_one independent_blend dual_src_blend logic_op
            occlusion_query_precise inherited_queries sampler_anisotropy;
            lacking into lacking at v10:
            geometry_shader tessellation_shader multi_viewport texture_compression_etc2
            texture_compression_astc_ldr pipeline_statistics_query shader_tessellation_and_geometry_point_size
            shader_resource_residency sparse_binding sparse_residency_buffer sparse_residency_image_2d
            sparse_residency_image_3d sparse_residency2_samples sparse_residency4_samples sparse_residency8_samples
            sparse_residency16_samples sparse_residency_aliased
        };
        let v11 = offering! { PhysicalDeviceVulkan11Features:
            storage_buffer_16bit_access uniform_and_storage_buffer_16bit_access storage_push_constant16
            variable_pointers_storage_buffer variable_pointers multiview storage_input_output16 shader_draw_parameters;
            lacking into lacking at v11:
            multiview_geometry_shader multiview_tessellation_shader protected_memory sampler_ycbcr_conversion
        };
        let v12 = offering! { PhysicalDeviceVulkan12Features:
            sampler_mirror_clamp_to_edge storage_buffer_8bit_access uniform_and_storage_buffer_8bit_access
            storage_push_constant8 shader_buffer_int64_atomics shader_shared_int64_atomics shader_float16 shader_int8
            descriptor_indexing runtime_descriptor_array
            shader_uniform_texel_buffer_array_dynamic_indexing shader_storage_texel_buffer_array_dynamic_indexing
            shader_uniform_buffer_array_non_uniform_indexing shader_sampled_image_array_non_uniform_indexing
            shader_storage_buffer_array_non_uniform_indexing shader_storage_image_array_non_uniform_indexing
            shader_uniform_texel_buffer_array_non_uniform_indexing shader_storage_texel_buffer_array_non_uniform_indexing
            descriptor_binding_uniform_buffer_update_after_bind descriptor_binding_sampled_image_update_after_bind
            descriptor_binding_storage_image_update_after_bind descriptor_binding_storage_buffer_update_after_bind
            descriptor_binding_uniform_texel_buffer_update_after_bind
            descriptor_binding_storage_texel_buffer_update_after_bind descriptor_binding_update_unused_while_pending
            descriptor_binding_partially_bound descriptor_binding_variable_descriptor_count
            scalar_block_layout uniform_buffer_standard_layout shader_subgroup_extended_types host_query_reset
            timeline_semaphore buffer_device_address subgroup_broadcast_dynamic_id
            vulkan_memory_model vulkan_memory_model_device_scope vulkan_memory_model_availability_visibility_chains
            imageless_framebuffer separate_depth_stencil_layouts draw_indirect_count;
            lacking into lacking at v12:
            shader_input_attachment_array_dynamic_indexing
            shader_input_attachment_array_non_uniform_indexing sampler_filter_minmax
            buffer_device_address_capture_replay buffer_device_address_multi_device shader_output_viewport_index
            shader_output_layer
        };
        let v13 = offering! { PhysicalDeviceVulkan13Features:
            robust_image_access inline_uniform_block descriptor_binding_inline_uniform_block_update_after_bind
            pipeline_creation_cache_control private_data subgroup_size_control compute_full_subgroups synchronization2
            shader_zero_initialize_workgroup_memory shader_integer_dot_product maintenance4
            dynamic_rendering shader_demote_to_helper_invocation shader_terminate_invocation;
            lacking into lacking at v13: texture_compression_astc_hdr
        };
        Self { v10, v11, v12, v13, lacking }
    }

    pub fn core(&self) -> vk::PhysicalDeviceFeatures {
        self.v10
    }

    /// The name of a feature that a new device asks for, and that is not on offer.
    pub fn lacking(&self, info: In<vk::DeviceCreateInfo>) -> Option<&'static str> {
        let structures = self.structures();
        let plain = optional!(info.enabled_features).and_then(|asked| structures[0].lacking(asked.data()));
        let chained = || info.chain().find_map(|link| structures.iter().find_map(|fields| fields.lacking_in(link)));
        let offset = std::ptr::from_ref(plain.or_else(chained)?).addr().wrapping_sub(std::ptr::from_ref(self).addr());
        // Of the extensions' features, only those marked `SPARSE` are false.
        Some(self.lacking.iter().find(|&&(at, _)| at == offset).map_or("atomics on sparse images", |&(_, name)| name))
    }

    pub fn structures(&self) -> Vec<Fields<'_>> {
        let Self { v10, v11, v12, v13, .. } = self;
        let mut structures = fields! {
            PhysicalDeviceFeatures2 = v10[robust_buffer_access..=inherited_queries],
            PhysicalDeviceVulkan11Features = v11[storage_buffer_16bit_access..=shader_draw_parameters],
            PhysicalDevice16BitStorageFeatures = v11[storage_buffer_16bit_access..=storage_input_output16],
            PhysicalDeviceMultiviewFeatures = v11[multiview..=multiview_tessellation_shader],
            PhysicalDeviceVariablePointersFeatures = v11[variable_pointers_storage_buffer..=variable_pointers],
            PhysicalDeviceProtectedMemoryFeatures = v11[protected_memory],
            PhysicalDeviceSamplerYcbcrConversionFeatures = v11[sampler_ycbcr_conversion],
            PhysicalDeviceShaderDrawParametersFeatures = v11[shader_draw_parameters],
            PhysicalDeviceVulkan12Features = v12[sampler_mirror_clamp_to_edge..=subgroup_broadcast_dynamic_id],
            PhysicalDevice8BitStorageFeatures = v12[storage_buffer_8bit_access..=storage_push_constant8],
            PhysicalDeviceShaderAtomicInt64Features = v12[shader_buffer_int64_atomics..=shader_shared_int64_atomics],
            PhysicalDeviceShaderFloat16Int8Features = v12[shader_float16..=shader_int8],
            PhysicalDeviceDescriptorIndexingFeatures =
                v12[shader_input_attachment_array_dynamic_indexing..=runtime_descriptor_array],
            PhysicalDeviceScalarBlockLayoutFeatures = v12[scalar_block_layout],
            PhysicalDeviceImagelessFramebufferFeatures = v12[imageless_framebuffer],
            PhysicalDeviceUniformBufferStandardLayoutFeatures = v12[uniform_buffer_standard_layout],
            PhysicalDeviceShaderSubgroupExtendedTypesFeatures = v12[shader_subgroup_extended_types],
            PhysicalDeviceSeparateDepthStencilLayoutsFeatures = v12[separate_depth_stencil_layouts],
            PhysicalDeviceHostQueryResetFeatures = v12[host_query_reset],
            PhysicalDeviceTimelineSemaphoreFeatures = v12[timeline_semaphore],
            PhysicalDeviceBufferDeviceAddressFeatures = v12[buffer_device_address..=buffer_device_address_multi_device],
            PhysicalDeviceVulkanMemoryModelFeatures =
                v12[vulkan_memory_model..=vulkan_memory_model_availability_visibility_chains],
            PhysicalDeviceVulkan13Features = v13[robust_image_access..=maintenance4],
            PhysicalDeviceImageRobustnessFeatures = v13[robust_image_access],
            PhysicalDeviceInlineUniformBlockFeatures =
                v13[inline_uniform_block..=descriptor_binding_inline_uniform_block_update_after_bind],
            PhysicalDevicePipelineCreationCacheControlFeatures = v13[pipeline_creation_cache_control],
            PhysicalDevicePrivateDataFeatures = v13[private_data],
            PhysicalDeviceShaderDemoteToHelperInvocationFeatures = v13[shader_demote_to_helper_invocation],
            PhysicalDeviceShaderTerminateInvocationFeatures = v13[shader_terminate_invocation],
            PhysicalDeviceSubgroupSizeControlFeatures = v13[subgroup_size_control..=compute_full_subgroups],
            PhysicalDeviceSynchronization2Features = v13[synchronization2],
            PhysicalDeviceTextureCompressionASTCHDRFeatures = v13[texture_compression_astc_hdr],
            PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures = v13[shader_zero_initialize_workgroup_memory],
            PhysicalDeviceDynamicRenderingFeatures = v13[dynamic_rendering],
            PhysicalDeviceShaderIntegerDotProductFeatures = v13[shader_integer_dot_product],
            PhysicalDeviceMaintenance4Features = v13[maintenance4],
        };
        structures.extend(extension_features! {
            PhysicalDeviceComputeShaderDerivativesFeaturesKHR = [ON; 2],
            PhysicalDeviceCooperativeMatrixFeaturesKHR = [ON; 2],
            PhysicalDeviceExtendedDynamicStateFeaturesEXT = [ON],
            PhysicalDeviceIndexTypeUint8Features = [ON],
            PhysicalDeviceRobustness2FeaturesKHR = [ON; 3],
            PhysicalDeviceShaderClockFeaturesKHR = [ON; 2],
            PhysicalDeviceShaderExpectAssumeFeatures = [ON],
            PhysicalDeviceShaderFmaFeaturesKHR = [ON; 3],
            PhysicalDeviceShaderLongVectorFeaturesEXT = [ON],
            PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR = [ON],
            PhysicalDeviceShaderQuadControlFeaturesKHR = [ON],
            PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR = [ON],
            PhysicalDeviceShaderReplicatedCompositesFeaturesEXT = [ON],
            PhysicalDeviceShaderSubgroupPartitionedFeaturesEXT = [ON],
            PhysicalDeviceShaderSubgroupRotateFeatures = [ON; 2],
            PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR = [ON],
            PhysicalDeviceTexelBufferAlignmentFeaturesEXT = [ON],
            PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR = [ON; 4],
            PhysicalDeviceShaderAtomicFloatFeaturesEXT = [ON, ON, ON, ON, ON, ON, ON, ON, ON, ON, SPARSE, SPARSE],
            PhysicalDeviceShaderAtomicFloat2FeaturesEXT = [ON, ON, ON, ON, ON, ON, ON, ON, ON, ON, ON, SPARSE],
            PhysicalDeviceShaderImageAtomicInt64FeaturesEXT = [ON, SPARSE],
        });
        structures
    }
}
