//! Vulkan's features and extensions for shaders, and the SPIR-V capabilities that each allows.

use std::ffi::CStr;
use std::mem::offset_of;

use spirkit_spirv::Capability;
use vulkanalia_sys as vk;

/// One of Vulkan's structures of features.
pub struct FeatureStruct {
    pub kind: fn() -> vk::StructureType,
    /// The minor version that it is part of, and the extension that brings it before that.
    pub since: u32,
    pub extension: &'static CStr,
    pub features: &'static [Feature],
}

pub struct Feature {
    /// The path to its field.
    pub name: &'static str,
    /// In its structure.
    pub offset: usize,
    pub allows: &'static [Capability],
}

/// For a structure that only an extension brings.
const NEVER: u32 = 99;

macro_rules! structures {
    ($($ty:ident, $since:expr, $extension:literal { $($($path:ident).+: $($capability:ident)*;)* })+) => {
        &[$(FeatureStruct {
            kind: || vk::$ty::default().s_type,
            since: $since,
            extension: $extension,
            features: &[$(Feature {
                name: stringify!($($path).+),
                offset: offset_of!(vk::$ty, $($path).+),
                allows: &[$(Capability::$capability),*],
            }),*],
        }),+]
    };
}

/// A structure's other features are turned on too; those listed allow capabilities, or scripts ask for them.
pub const FEATURE_STRUCTS: &[FeatureStruct] = structures! {
    PhysicalDeviceFeatures2, 1, c"" {
        features.alpha_to_one:;
        features.depth_bias_clamp:;
        features.depth_bounds:;
        features.depth_clamp:;
        features.dual_src_blend:;
        features.fill_mode_non_solid:;
        features.fragment_stores_and_atomics:;
        features.independent_blend:;
        features.logic_op:;
        features.sampler_anisotropy:;
        features.vertex_pipeline_stores_and_atomics:;
        features.wide_lines:;
        features.image_cube_array: ImageCubeArray SampledCubeArray;
        features.geometry_shader: Geometry;
        features.tessellation_shader: Tessellation;
        features.sample_rate_shading: SampleRateShading InterpolationFunction;
        features.shader_image_gather_extended: ImageGatherExtended;
        features.shader_storage_image_multisample: StorageImageMultisample ImageMSArray;
        features.shader_storage_image_read_without_format: StorageImageReadWithoutFormat;
        features.shader_storage_image_write_without_format: StorageImageWriteWithoutFormat;
        features.shader_uniform_buffer_array_dynamic_indexing: UniformBufferArrayDynamicIndexing;
        features.shader_sampled_image_array_dynamic_indexing: SampledImageArrayDynamicIndexing;
        features.shader_storage_buffer_array_dynamic_indexing: StorageBufferArrayDynamicIndexing;
        features.shader_storage_image_array_dynamic_indexing: StorageImageArrayDynamicIndexing;
        features.shader_clip_distance: ClipDistance;
        features.shader_cull_distance: CullDistance;
        features.shader_float64: Float64;
        features.shader_int64: Int64;
        features.shader_int16: Int16;
        features.shader_resource_residency: SparseResidency;
        features.shader_resource_min_lod: MinLod;
    }
    PhysicalDevice16BitStorageFeatures, 1, c"" {
        storage_buffer_16bit_access: StorageBuffer16BitAccess;
        uniform_and_storage_buffer_16bit_access: UniformAndStorageBuffer16BitAccess;
        storage_push_constant16: StoragePushConstant16;
        storage_input_output16: StorageInputOutput16;
    }
    PhysicalDeviceVariablePointersFeatures, 1, c"" {
        variable_pointers_storage_buffer: VariablePointersStorageBuffer;
        variable_pointers: VariablePointers;
    }
    PhysicalDeviceMultiviewFeatures, 1, c"" { multiview: MultiView; }
    PhysicalDeviceShaderDrawParametersFeatures, 1, c"" { shader_draw_parameters: DrawParameters; }
    PhysicalDevice8BitStorageFeatures, 2, c"VK_KHR_8bit_storage" {
        storage_buffer_8bit_access: StorageBuffer8BitAccess;
        uniform_and_storage_buffer_8bit_access: UniformAndStorageBuffer8BitAccess;
        storage_push_constant8: StoragePushConstant8;
    }
    PhysicalDeviceShaderAtomicInt64Features, 2, c"VK_KHR_shader_atomic_int64" {
        shader_buffer_int64_atomics: Int64Atomics;
        shader_shared_int64_atomics:;
    }
    PhysicalDeviceShaderFloat16Int8Features, 2, c"VK_KHR_shader_float16_int8" {
        shader_float16: Float16;
        shader_int8: Int8;
    }
    PhysicalDeviceDescriptorIndexingFeatures, 2, c"VK_EXT_descriptor_indexing" {
        shader_uniform_texel_buffer_array_dynamic_indexing: UniformTexelBufferArrayDynamicIndexing;
        shader_storage_texel_buffer_array_dynamic_indexing: StorageTexelBufferArrayDynamicIndexing;
        shader_uniform_buffer_array_non_uniform_indexing: UniformBufferArrayNonUniformIndexing;
        shader_sampled_image_array_non_uniform_indexing: SampledImageArrayNonUniformIndexing;
        shader_storage_buffer_array_non_uniform_indexing: StorageBufferArrayNonUniformIndexing;
        shader_storage_image_array_non_uniform_indexing: StorageImageArrayNonUniformIndexing;
        shader_uniform_texel_buffer_array_non_uniform_indexing: UniformTexelBufferArrayNonUniformIndexing;
        shader_storage_texel_buffer_array_non_uniform_indexing: StorageTexelBufferArrayNonUniformIndexing;
        runtime_descriptor_array: RuntimeDescriptorArray ShaderNonUniform;
    }
    PhysicalDeviceBufferDeviceAddressFeatures, 2, c"" { buffer_device_address: PhysicalStorageBufferAddresses; }
    PhysicalDeviceVulkanMemoryModelFeatures, 2, c"VK_KHR_vulkan_memory_model" {
        vulkan_memory_model: VulkanMemoryModel;
        vulkan_memory_model_device_scope: VulkanMemoryModelDeviceScope;
        vulkan_memory_model_availability_visibility_chains:;
    }
    PhysicalDeviceScalarBlockLayoutFeatures, 2, c"VK_EXT_scalar_block_layout" {
        scalar_block_layout:;
    }
    PhysicalDeviceUniformBufferStandardLayoutFeatures, 2, c"VK_KHR_uniform_buffer_standard_layout" {
        uniform_buffer_standard_layout:;
    }
    PhysicalDeviceShaderSubgroupExtendedTypesFeatures, 2, c"VK_KHR_shader_subgroup_extended_types" {
        shader_subgroup_extended_types:;
    }
    PhysicalDeviceSubgroupSizeControlFeatures, 3, c"VK_EXT_subgroup_size_control" {
        subgroup_size_control:;
        compute_full_subgroups:;
    }
    PhysicalDeviceShaderIntegerDotProductFeatures, 3, c"VK_KHR_shader_integer_dot_product" {
        shader_integer_dot_product: DotProduct DotProductInputAll DotProductInput4x8Bit DotProductInput4x8BitPacked;
    }
    PhysicalDeviceShaderDemoteToHelperInvocationFeatures, 3, c"VK_EXT_shader_demote_to_helper_invocation" {
        shader_demote_to_helper_invocation: DemoteToHelperInvocation;
    }
    PhysicalDeviceShaderTerminateInvocationFeatures, 3, c"VK_KHR_shader_terminate_invocation" {
        shader_terminate_invocation:;
    }
    PhysicalDeviceIndexTypeUint8Features, NEVER, c"VK_EXT_index_type_uint8" { index_type_uint8:; }
    PhysicalDeviceDepthClampZeroOneFeaturesKHR, NEVER, c"VK_EXT_depth_clamp_zero_one" { depth_clamp_zero_one:; }
    PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT, NEVER, c"VK_EXT_primitive_topology_list_restart" {
        primitive_topology_list_restart:;
    }
    PhysicalDeviceMaintenance4Features, 3, c"VK_KHR_maintenance4" {
        maintenance4:;
    }
    PhysicalDeviceImageRobustnessFeatures, 3, c"VK_EXT_image_robustness" {
        robust_image_access:;
    }
    PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures, 3, c"VK_KHR_zero_initialize_workgroup_memory" {
        shader_zero_initialize_workgroup_memory:;
    }
    PhysicalDeviceRobustness2FeaturesKHR, NEVER, c"VK_EXT_robustness2" {
        robust_buffer_access2:;
        robust_image_access2:;
        null_descriptor:;
    }
    PhysicalDeviceShaderAtomicFloatFeaturesEXT, NEVER, c"VK_EXT_shader_atomic_float" {
        shader_buffer_float32_atomic_add: AtomicFloat32AddEXT;
        shader_buffer_float64_atomic_add: AtomicFloat64AddEXT;
        shader_buffer_float32_atomics:;
        shader_buffer_float64_atomics:;
        shader_shared_float32_atomics:;
        shader_shared_float32_atomic_add:;
        shader_shared_float64_atomics:;
        shader_shared_float64_atomic_add:;
        shader_image_float32_atomics:;
        shader_image_float32_atomic_add:;
    }
    PhysicalDeviceShaderAtomicFloat2FeaturesEXT, NEVER, c"VK_EXT_shader_atomic_float2" {
        shader_buffer_float16_atomic_add: AtomicFloat16AddEXT;
        shader_buffer_float16_atomic_min_max: AtomicFloat16MinMaxEXT;
        shader_buffer_float32_atomic_min_max: AtomicFloat32MinMaxEXT;
        shader_buffer_float64_atomic_min_max: AtomicFloat64MinMaxEXT;
        shader_buffer_float16_atomics:;
        shader_shared_float16_atomics:;
        shader_shared_float16_atomic_add:;
        shader_shared_float16_atomic_min_max:;
        shader_shared_float32_atomic_min_max:;
        shader_shared_float64_atomic_min_max:;
        shader_image_float32_atomic_min_max:;
    }
    PhysicalDeviceShaderImageAtomicInt64FeaturesEXT, NEVER, c"VK_EXT_shader_image_atomic_int64" {
        shader_image_int64_atomics: Int64ImageEXT;
    }
    PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR, NEVER, c"VK_KHR_workgroup_memory_explicit_layout" {
        workgroup_memory_explicit_layout: WorkgroupMemoryExplicitLayoutKHR;
        workgroup_memory_explicit_layout_scalar_block_layout:;
        workgroup_memory_explicit_layout_8bit_access: WorkgroupMemoryExplicitLayout8BitAccessKHR;
        workgroup_memory_explicit_layout_16bit_access: WorkgroupMemoryExplicitLayout16BitAccessKHR;
    }
    PhysicalDeviceShaderSubgroupRotateFeatures, NEVER, c"VK_KHR_shader_subgroup_rotate" {
        shader_subgroup_rotate: GroupNonUniformRotateKHR;
        shader_subgroup_rotate_clustered:;
    }
    PhysicalDeviceShaderExpectAssumeFeatures, NEVER, c"VK_KHR_shader_expect_assume" {
        shader_expect_assume: ExpectAssumeKHR;
    }
    PhysicalDeviceShaderFloatControls2Features, NEVER, c"VK_KHR_shader_float_controls2" {
        shader_float_controls2: FloatControls2;
    }
    PhysicalDeviceCooperativeMatrixFeaturesKHR, NEVER, c"VK_KHR_cooperative_matrix" {
        cooperative_matrix: CooperativeMatrixKHR;
    }
    PhysicalDeviceShaderQuadControlFeaturesKHR, NEVER, c"VK_KHR_shader_quad_control" {
        shader_quad_control: QuadControlKHR;
    }
    PhysicalDeviceShaderReplicatedCompositesFeaturesEXT, NEVER, c"VK_EXT_shader_replicated_composites" {
        shader_replicated_composites: ReplicatedCompositesEXT;
    }
    PhysicalDeviceShaderClockFeaturesKHR, NEVER, c"VK_KHR_shader_clock" {
        shader_subgroup_clock: ShaderClockKHR;
        shader_device_clock:;
    }
    PhysicalDeviceComputeShaderDerivativesFeaturesKHR, NEVER, c"VK_KHR_compute_shader_derivatives" {
        compute_derivative_group_quads: ComputeDerivativeGroupQuadsKHR;
        compute_derivative_group_linear: ComputeDerivativeGroupLinearKHR;
    }
    PhysicalDeviceShaderFmaFeaturesKHR, NEVER, c"VK_KHR_shader_fma" {
        shader_fma_float16:;
        shader_fma_float32: FMAKHR;
        shader_fma_float64:;
    }
    PhysicalDeviceShaderLongVectorFeaturesEXT, NEVER, c"VK_EXT_shader_long_vector" { long_vector: LongVectorEXT; }
    PhysicalDeviceShaderSubgroupPartitionedFeaturesEXT, NEVER, c"VK_EXT_shader_subgroup_partitioned" {
        shader_subgroup_partitioned: GroupNonUniformPartitionedEXT;
    }
    PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR, NEVER, c"VK_KHR_shader_maximal_reconvergence" {
        shader_maximal_reconvergence:;
    }
    PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR, NEVER, c"VK_KHR_shader_subgroup_uniform_control_flow" {
        shader_subgroup_uniform_control_flow:;
    }
    PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR, NEVER, c"VK_KHR_shader_relaxed_extended_instruction" {
        shader_relaxed_extended_instruction:;
    }
};

/// Extensions with no features of their own.
pub const PLAIN_EXTENSIONS: &[(&CStr, &[Capability])] = &[
    (c"VK_EXT_shader_subgroup_ballot", &[Capability::SubgroupBallotKHR]),
    (c"VK_EXT_shader_subgroup_vote", &[Capability::SubgroupVoteKHR]),
    (c"VK_GOOGLE_decorate_string", &[]),
    (c"VK_GOOGLE_hlsl_functionality1", &[]),
    (c"VK_GOOGLE_user_type", &[]),
    (c"VK_KHR_portability_subset", &[]),
    (c"VK_KHR_sampler_mirror_clamp_to_edge", &[]),
    (c"VK_KHR_shader_float_controls", &[]),
    (c"VK_KHR_shader_non_semantic_info", &[]),
    (c"VK_KHR_spirv_1_4", &[]),
    (c"VK_NV_shader_subgroup_partitioned", &[Capability::GroupNonUniformPartitionedEXT]),
];

/// SPIR-V extensions that declare no capability to refuse them by, and the extension of Vulkan that each needs.
pub const SPIRV_EXTENSIONS: &[(&str, &CStr)] = &[
    ("SPV_KHR_maximal_reconvergence", c"VK_KHR_shader_maximal_reconvergence"),
    ("SPV_KHR_relaxed_extended_instruction", c"VK_KHR_shader_relaxed_extended_instruction"),
    ("SPV_KHR_subgroup_uniform_control_flow", c"VK_KHR_shader_subgroup_uniform_control_flow"),
];

/// What every device has.
pub const ALWAYS: [Capability; 12] = [
    Capability::Matrix,
    Capability::Shader,
    Capability::InputAttachment,
    Capability::Sampled1D,
    Capability::Image1D,
    Capability::SampledBuffer,
    Capability::ImageBuffer,
    Capability::ImageQuery,
    Capability::DerivativeControl,
    Capability::StorageImageExtendedFormats,
    Capability::DeviceGroup,
    Capability::GroupNonUniform,
];

pub const SUBGROUP_OPERATIONS: [(vk::SubgroupFeatureFlags, Capability); 7] = [
    (vk::SubgroupFeatureFlags::VOTE, Capability::GroupNonUniformVote),
    (vk::SubgroupFeatureFlags::ARITHMETIC, Capability::GroupNonUniformArithmetic),
    (vk::SubgroupFeatureFlags::BALLOT, Capability::GroupNonUniformBallot),
    (vk::SubgroupFeatureFlags::SHUFFLE, Capability::GroupNonUniformShuffle),
    (vk::SubgroupFeatureFlags::SHUFFLE_RELATIVE, Capability::GroupNonUniformShuffleRelative),
    (vk::SubgroupFeatureFlags::CLUSTERED, Capability::GroupNonUniformClustered),
    (vk::SubgroupFeatureFlags::QUAD, Capability::GroupNonUniformQuad),
];
