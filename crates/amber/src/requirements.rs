//! What a script may ask of its device. The tables hold what spirkit's engines do, and stand in for any device that
//! cannot answer for itself.

use spirkit_job::Device;

use crate::outcome::unsupported;
use crate::word::{Parsed, Word};

/// Features and properties of Vulkan, without the structure's name that AmberScript puts before some.
const FEATURES: &str = "
    robustBufferAccess robustBufferAccess2 robustImageAccess robustImageAccess2 imageCubeArray maintenance4
    shaderFloat16 shaderFloat64 shaderInt8 shaderInt16 shaderInt64 shaderIntegerDotProduct shaderExpectAssume
    storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8
    storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16 storageInputOutput16
    scalarBlockLayout uniformBufferStandardLayout variablePointers variablePointersStorageBuffer bufferDeviceAddress
    vulkanMemoryModel vulkanMemoryModelDeviceScope vulkanMemoryModelAvailabilityVisibilityChains
    shaderZeroInitializeWorkgroupMemory workgroupMemoryExplicitLayout workgroupMemoryExplicitLayoutScalarBlockLayout
    workgroupMemoryExplicitLayout8BitAccess workgroupMemoryExplicitLayout16BitAccess
    shaderBufferInt64Atomics shaderSharedInt64Atomics shaderImageInt64Atomics
    shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd shaderBufferFloat32AtomicMinMax
    shaderBufferFloat64Atomics shaderBufferFloat64AtomicAdd shaderBufferFloat64AtomicMinMax
    shaderSharedFloat32Atomics shaderSharedFloat32AtomicAdd shaderSharedFloat32AtomicMinMax
    shaderSharedFloat64Atomics shaderSharedFloat64AtomicAdd shaderSharedFloat64AtomicMinMax
    shaderImageFloat32Atomics shaderImageFloat32AtomicAdd shaderImageFloat32AtomicMinMax
    shaderImageGatherExtended shaderStorageImageExtendedFormats shaderStorageImageMultisample samplerMirrorClampToEdge
    shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat runtimeDescriptorArray
    subgroupSizeControl computeFullSubgroups shaderSubgroupExtendedTypes subgroupBroadcastDynamicId
    shaderSubgroupUniformControlFlow shaderMaximalReconvergence shaderSubgroupRotate shaderSubgroupRotateClustered
    basic vote arithmetic ballot shuffle shuffleRelative clustered quad compute
    computeDerivativeGroupQuads computeDerivativeGroupLinear shaderSubgroupClock shaderDeviceClock
    cooperativeMatrix cooperativeMatrixRobustBufferAccess shaderReplicatedComposites shaderFloatControls2 longVector
    shaderFmaFloat16 shaderFmaFloat32 shaderFmaFloat64 shaderQuadControl shaderSubgroupPartitioned
    shaderRelaxedExtendedInstruction shaderResourceMinLod nullDescriptor descriptorIndexing
    shaderBufferFloat16Atomics shaderBufferFloat16AtomicAdd shaderBufferFloat16AtomicMinMax
    shaderSharedFloat16Atomics shaderSharedFloat16AtomicAdd shaderSharedFloat16AtomicMinMax
    vertex fragment vertexPipelineStoresAndAtomics fragmentStoresAndAtomics fullDrawIndexUint32 independentBlend
    sampleRateShading dualSrcBlend logicOp depthClamp depthBiasClamp depthBounds fillModeNonSolid wideLines largePoints
    alphaToOne shaderClipDistance shaderCullDistance shaderDrawParameters depthClampZeroOne indexTypeUint8
    shaderDemoteToHelperInvocation shaderTerminateInvocation samplerAnisotropy";

/// Families of features, by how their names start and end.
const FAMILIES: &[(&str, &str)] = &[
    ("shader", "ArrayDynamicIndexing"),
    ("shader", "ArrayNonUniformIndexing"),
    ("descriptorBinding", ""),
    ("shaderDenorm", ""),
    ("shaderRoundingMode", ""),
    ("shaderSignedZeroInfNanPreserveFloat", ""),
];

/// Without `VK_KHR_` or `VK_EXT_`, since promotion changes only that.
const EXTENSIONS: &str = "
    8bit_storage 16bit_storage buffer_device_address cooperative_matrix descriptor_indexing format_feature_flags2
    bind_memory2 copy_commands2 descriptor_update_template device_group driver_properties get_memory_requirements2
    inline_uniform_block push_descriptor synchronization2 texel_buffer_alignment timeline_semaphore
    get_physical_device_properties2 image_robustness maintenance1 maintenance2 maintenance3 maintenance4
    relaxed_block_layout robustness2 sampler_mirror_clamp_to_edge scalar_block_layout shader_atomic_float
    shader_atomic_float2 shader_atomic_int64 shader_expect_assume shader_float16_int8 shader_float_controls
    shader_float_controls2 shader_image_atomic_int64 shader_integer_dot_product shader_maximal_reconvergence
    shader_non_semantic_info shader_relaxed_extended_instruction shader_replicated_composites shader_subgroup_ballot
    shader_subgroup_extended_types shader_subgroup_rotate shader_subgroup_uniform_control_flow shader_subgroup_vote
    compute_shader_derivatives shader_clock shader_subgroup_partitioned VK_NV_shader_subgroup_partitioned
    shader_fma shader_long_vector shader_quad_control shader_draw_parameters shader_demote_to_helper_invocation
    depth_clamp_zero_one index_type_uint8 primitive_topology_list_restart
    shader_terminate_invocation spirv_1_4 storage_buffer_storage_class subgroup_size_control
    uniform_buffer_standard_layout variable_pointers vulkan_memory_model workgroup_memory_explicit_layout
    zero_initialize_workgroup_memory VK_GOOGLE_decorate_string VK_GOOGLE_hlsl_functionality1 VK_GOOGLE_user_type";

/// Accepts the name of a feature, a property or an extension that a script can count on.
pub fn require(name: Word<'_>, device: &dyn Device) -> Parsed<()> {
    let bare = name.text.rsplit('.').next().unwrap_or_default();
    match device.offers(bare) {
        Some(true) => Ok(()),
        None if is_listed(bare) => Ok(()),
        Some(false) => Err(unsupported(format!("on {}, `{}`", device.name(), name.text), name.span)),
        None => Err(unsupported(format!("`{}`", name.text), name.span)),
    }
}

fn is_listed(name: &str) -> bool {
    let lists = |list: &str, name| list.split_whitespace().any(|it| it == name);
    if name.starts_with("VK_") {
        return lists(EXTENSIONS, name.trim_start_matches("VK_KHR_").trim_start_matches("VK_EXT_"));
    }
    lists(FEATURES, name) || FAMILIES.iter().any(|(start, end)| name.starts_with(start) && name.ends_with(end))
}
