//! The built-in variables of each target.

use spirkit_ir::ScalarKind::{self, Signed, Unsigned};
use spirkit_spirv::BuiltIn;

use crate::{Language, Options};

pub struct Known {
    /// GLSL's name, HLSL's semantic or expression, or MSL's or WGSL's attribute.
    pub spelling: &'static str,
    /// Of its components, if they are integers.
    pub kind: ScalarKind,
    /// What GLSL must enable.
    pub extension: Option<&'static str>,
}

const BASIC: &str = "GL_KHR_shader_subgroup_basic";
const BALLOT: &str = "GL_KHR_shader_subgroup_ballot";

/// With the extension, and the spellings in GLSL, HLSL, MSL and WGSL.
#[rustfmt::skip]
const COMPUTE: &[(BuiltIn, &str, [&str; 4])] = &[
    (BuiltIn::GlobalInvocationId, "", ["gl_GlobalInvocationID", "SV_DispatchThreadID", "thread_position_in_grid", "global_invocation_id"]),
    (BuiltIn::LocalInvocationId, "", ["gl_LocalInvocationID", "SV_GroupThreadID", "thread_position_in_threadgroup", "local_invocation_id"]),
    (BuiltIn::LocalInvocationIndex, "", ["gl_LocalInvocationIndex", "SV_GroupIndex", "thread_index_in_threadgroup", "local_invocation_index"]),
    (BuiltIn::WorkgroupId, "", ["gl_WorkGroupID", "SV_GroupID", "threadgroup_position_in_grid", "workgroup_id"]),
    (BuiltIn::NumWorkgroups, "", ["gl_NumWorkGroups", "cbuffer", "threadgroups_per_grid", "num_workgroups"]),
    (BuiltIn::SubgroupSize, BASIC, ["gl_SubgroupSize", "WaveGetLaneCount()", "threads_per_simdgroup", "subgroup_size"]),
    (BuiltIn::SubgroupLocalInvocationId, BASIC, ["gl_SubgroupInvocationID", "WaveGetLaneIndex()", "thread_index_in_simdgroup", "subgroup_invocation_id"]),
    (BuiltIn::SubgroupId, BASIC, ["gl_SubgroupID", "", "simdgroup_index_in_threadgroup", "subgroup_id"]),
    (BuiltIn::NumSubgroups, BASIC, ["gl_NumSubgroups", "", "simdgroups_per_threadgroup", "num_subgroups"]),
];

#[rustfmt::skip]
const GLSL: &[(BuiltIn, &str, &str, ScalarKind)] = &[
    (BuiltIn::SubgroupEqMask, BALLOT, "gl_SubgroupEqMask", Unsigned),
    (BuiltIn::SubgroupGeMask, BALLOT, "gl_SubgroupGeMask", Unsigned),
    (BuiltIn::SubgroupGtMask, BALLOT, "gl_SubgroupGtMask", Unsigned),
    (BuiltIn::SubgroupLeMask, BALLOT, "gl_SubgroupLeMask", Unsigned),
    (BuiltIn::SubgroupLtMask, BALLOT, "gl_SubgroupLtMask", Unsigned),
    (BuiltIn::DeviceIndex, "GL_EXT_device_group", "gl_DeviceIndex", Signed),
    (BuiltIn::ViewIndex, "GL_EXT_multiview", "gl_ViewIndex", Signed),
    (BuiltIn::Position, "", "gl_Position", Signed),
    (BuiltIn::PointSize, "", "gl_PointSize", Signed),
    (BuiltIn::ClipDistance, "", "gl_ClipDistance", Signed),
    (BuiltIn::CullDistance, "", "gl_CullDistance", Signed),
    (BuiltIn::VertexIndex, "", "gl_VertexIndex", Signed),
    (BuiltIn::InstanceIndex, "", "gl_InstanceIndex", Signed),
    (BuiltIn::BaseVertex, DRAW, "gl_BaseVertexARB", Signed),
    (BuiltIn::BaseInstance, DRAW, "gl_BaseInstanceARB", Signed),
    (BuiltIn::DrawIndex, DRAW, "gl_DrawIDARB", Signed),
    (BuiltIn::Layer, "", "gl_Layer", Signed),
    (BuiltIn::ViewportIndex, "", "gl_ViewportIndex", Signed),
    (BuiltIn::PrimitiveId, "", "gl_PrimitiveID", Signed),
    (BuiltIn::FragCoord, "", "gl_FragCoord", Signed),
    (BuiltIn::PointCoord, "", "gl_PointCoord", Signed),
    (BuiltIn::FrontFacing, "", "gl_FrontFacing", Signed),
    (BuiltIn::SampleId, "", "gl_SampleID", Signed),
    (BuiltIn::SamplePosition, "", "gl_SamplePosition", Signed),
    (BuiltIn::SampleMask, "", "gl_SampleMask", Signed),
    (BuiltIn::FragDepth, "", "gl_FragDepth", Signed),
    (BuiltIn::HelperInvocation, "", "gl_HelperInvocation", Signed),
    (BuiltIn::FragStencilRefEXT, "GL_ARB_shader_stencil_export", "gl_FragStencilRefARB", Signed),
    (BuiltIn::ShadingRateKHR, "GL_EXT_fragment_shading_rate", "gl_ShadingRateEXT", Signed),
    (BuiltIn::PrimitiveShadingRateKHR, "GL_EXT_fragment_shading_rate", "gl_PrimitiveShadingRateEXT", Signed),
    (BuiltIn::FragSizeEXT, "GL_EXT_fragment_invocation_density", "gl_FragSizeEXT", Signed),
    (BuiltIn::FragInvocationCountEXT, "GL_EXT_fragment_invocation_density", "gl_FragInvocationCountEXT", Signed),
    (BuiltIn::BaryCoordKHR, BARYCENTRIC, "gl_BaryCoordEXT", Signed),
    (BuiltIn::BaryCoordNoPerspKHR, BARYCENTRIC, "gl_BaryCoordNoPerspEXT", Signed),
    (BuiltIn::FullyCoveredEXT, "GL_NV_conservative_raster_underestimation", "gl_FragFullyCoveredNV", Signed),
    (BuiltIn::ViewportMaskNV, "GL_NV_viewport_array2", "gl_ViewportMask", Signed),
    (BuiltIn::WarpsPerSMNV, "GL_NV_shader_sm_builtins", "gl_WarpsPerSMNV", Unsigned),
    (BuiltIn::SMCountNV, "GL_NV_shader_sm_builtins", "gl_SMCountNV", Unsigned),
    (BuiltIn::WarpIDNV, "GL_NV_shader_sm_builtins", "gl_WarpIDNV", Unsigned),
    (BuiltIn::SMIDNV, "GL_NV_shader_sm_builtins", "gl_SMIDNV", Unsigned),
    (BuiltIn::CoreIDARM, "GL_ARM_shader_core_builtins", "gl_CoreIDARM", Unsigned),
    (BuiltIn::CoreCountARM, "GL_ARM_shader_core_builtins", "gl_CoreCountARM", Unsigned),
    (BuiltIn::CoreMaxIDARM, "GL_ARM_shader_core_builtins", "gl_CoreMaxIDARM", Unsigned),
    (BuiltIn::WarpIDARM, "GL_ARM_shader_core_builtins", "gl_WarpIDARM", Unsigned),
    (BuiltIn::WarpMaxIDARM, "GL_ARM_shader_core_builtins", "gl_WarpMaxIDARM", Unsigned),
];

pub const DRAW: &str = "GL_ARB_shader_draw_parameters";
pub const BARYCENTRIC: &str = "GL_EXT_fragment_shader_barycentric";

pub fn find(built_in: BuiltIn, options: &Options) -> Option<Known> {
    let compute = COMPUTE.iter().map(|row| (row.0, row.1, row.2[options.language as usize], Unsigned));
    let glsl = GLSL.iter().copied().filter(|_| options.language == Language::Glsl);
    let (_, extension, spelling, kind) = compute.chain(glsl).find(|row| row.0 == built_in && !row.2.is_empty())?;
    Some(Known { spelling, kind, extension: Some(extension).filter(|name| !name.is_empty()) })
}

/// What a variable that holds a compute built-in is called: as in WGSL.
pub fn variable_name(built_in: BuiltIn) -> Option<&'static str> {
    COMPUTE.iter().find(|row| row.0 == built_in).map(|row| row.2[Language::Wgsl as usize])
}
