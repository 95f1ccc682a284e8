//! GLSL's built-in variables.

use spirkit_ir::ScalarKind::{self, Signed, Unsigned};
use spirkit_spirv::BuiltIn;

use super::capabilities::Need;

pub struct Known {
    pub name: &'static str,
    /// Of its components, if they are integers.
    pub kind: ScalarKind,
    pub need: Option<Need>,
}

const BASIC: Option<Need> = Some(Need::Extension("GL_KHR_shader_subgroup_basic"));
const BALLOT: Option<Need> = Some(Need::Extension("GL_KHR_shader_subgroup_ballot"));
const DRAW: Option<Need> = Some(Need::Desktop("GL_ARB_shader_draw_parameters"));
const RATE: Option<Need> = Some(Need::Extension("GL_EXT_fragment_shading_rate"));
const DENSITY: Option<Need> = Some(Need::Extension("GL_EXT_fragment_invocation_density"));
const MULTIPROCESSORS: Option<Need> = Some(Need::Extension("GL_NV_shader_sm_builtins"));
const CORES: Option<Need> = Some(Need::Extension("GL_ARM_shader_core_builtins"));
const RAYS: Option<Need> = Some(Need::Vulkan(super::stages::RAY_TRACING));
pub const BARYCENTRIC: Option<Need> = Some(Need::Extension("GL_EXT_fragment_shader_barycentric"));

#[rustfmt::skip]
pub fn find(built_in: BuiltIn) -> Option<Known> {
    let (name, kind, need) = match built_in {
        BuiltIn::GlobalInvocationId => ("gl_GlobalInvocationID", Unsigned, None),
        BuiltIn::LocalInvocationId => ("gl_LocalInvocationID", Unsigned, None),
        BuiltIn::LocalInvocationIndex => ("gl_LocalInvocationIndex", Unsigned, None),
        BuiltIn::WorkgroupId => ("gl_WorkGroupID", Unsigned, None),
        BuiltIn::NumWorkgroups => ("gl_NumWorkGroups", Unsigned, None),
        BuiltIn::SubgroupSize => ("gl_SubgroupSize", Unsigned, BASIC),
        BuiltIn::SubgroupLocalInvocationId => ("gl_SubgroupInvocationID", Unsigned, BASIC),
        BuiltIn::SubgroupId => ("gl_SubgroupID", Unsigned, BASIC),
        BuiltIn::NumSubgroups => ("gl_NumSubgroups", Unsigned, BASIC),
        BuiltIn::SubgroupEqMask => ("gl_SubgroupEqMask", Unsigned, BALLOT),
        BuiltIn::SubgroupGeMask => ("gl_SubgroupGeMask", Unsigned, BALLOT),
        BuiltIn::SubgroupGtMask => ("gl_SubgroupGtMask", Unsigned, BALLOT),
        BuiltIn::SubgroupLeMask => ("gl_SubgroupLeMask", Unsigned, BALLOT),
        BuiltIn::SubgroupLtMask => ("gl_SubgroupLtMask", Unsigned, BALLOT),
        BuiltIn::DeviceIndex => ("gl_DeviceIndex", Signed, Some(Need::Vulkan("GL_EXT_device_group"))),
        BuiltIn::ViewIndex => ("gl_ViewIndex", Signed, Some(Need::Vulkan("GL_EXT_multiview"))),
        BuiltIn::Position => ("gl_Position", Signed, None),
        BuiltIn::PointSize => ("gl_PointSize", Signed, None),
        BuiltIn::ClipDistance => ("gl_ClipDistance", Signed, Some(Need::ClipDistance)),
        BuiltIn::CullDistance => ("gl_CullDistance", Signed, Some(Need::CullDistance)),
        BuiltIn::VertexIndex => ("gl_VertexIndex", Signed, None),
        BuiltIn::InstanceIndex => ("gl_InstanceIndex", Signed, None),
        BuiltIn::BaseVertex => ("gl_BaseVertexARB", Signed, DRAW),
        BuiltIn::BaseInstance => ("gl_BaseInstanceARB", Signed, DRAW),
        BuiltIn::DrawIndex => ("gl_DrawIDARB", Signed, DRAW),
        BuiltIn::Layer => ("gl_Layer", Signed, Some(Need::Layer)),
        BuiltIn::ViewportIndex => ("gl_ViewportIndex", Signed, Some(Need::Layer)),
        BuiltIn::PrimitiveId => ("gl_PrimitiveID", Signed, Some(Need::PrimitiveId)),
        BuiltIn::FragCoord => ("gl_FragCoord", Signed, None),
        BuiltIn::PointCoord => ("gl_PointCoord", Signed, None),
        BuiltIn::FrontFacing => ("gl_FrontFacing", Signed, None),
        BuiltIn::SampleId => ("gl_SampleID", Signed, Some(Need::SampleVariables)),
        BuiltIn::SamplePosition => ("gl_SamplePosition", Signed, Some(Need::SampleVariables)),
        BuiltIn::SampleMask => ("gl_SampleMask", Signed, Some(Need::SampleVariables)),
        BuiltIn::FragDepth => ("gl_FragDepth", Signed, None),
        BuiltIn::HelperInvocation => ("gl_HelperInvocation", Signed, Some(Need::HelperInvocation)),
        BuiltIn::FragStencilRefEXT => ("gl_FragStencilRefARB", Signed, Some(Need::Desktop("GL_ARB_shader_stencil_export"))),
        BuiltIn::ShadingRateKHR => ("gl_ShadingRateEXT", Signed, RATE),
        BuiltIn::PrimitiveShadingRateKHR => ("gl_PrimitiveShadingRateEXT", Signed, RATE),
        BuiltIn::FragSizeEXT => ("gl_FragSizeEXT", Signed, DENSITY),
        BuiltIn::FragInvocationCountEXT => ("gl_FragInvocationCountEXT", Signed, DENSITY),
        BuiltIn::BaryCoordKHR => ("gl_BaryCoordEXT", Signed, BARYCENTRIC),
        BuiltIn::BaryCoordNoPerspKHR => ("gl_BaryCoordNoPerspEXT", Signed, BARYCENTRIC),
        BuiltIn::FullyCoveredEXT => ("gl_FragFullyCoveredNV", Signed, Some(Need::Extension("GL_NV_conservative_raster_underestimation"))),
        BuiltIn::ViewportMaskNV => ("gl_ViewportMask", Signed, Some(Need::Extension("GL_NV_viewport_array2"))),
        BuiltIn::WarpsPerSMNV => ("gl_WarpsPerSMNV", Unsigned, MULTIPROCESSORS),
        BuiltIn::SMCountNV => ("gl_SMCountNV", Unsigned, MULTIPROCESSORS),
        BuiltIn::WarpIDNV => ("gl_WarpIDNV", Unsigned, MULTIPROCESSORS),
        BuiltIn::SMIDNV => ("gl_SMIDNV", Unsigned, MULTIPROCESSORS),
        BuiltIn::CoreIDARM => ("gl_CoreIDARM", Unsigned, CORES),
        BuiltIn::CoreCountARM => ("gl_CoreCountARM", Unsigned, CORES),
        BuiltIn::CoreMaxIDARM => ("gl_CoreMaxIDARM", Unsigned, CORES),
        BuiltIn::WarpIDARM => ("gl_WarpIDARM", Unsigned, CORES),
        BuiltIn::WarpMaxIDARM => ("gl_WarpMaxIDARM", Unsigned, CORES),
        BuiltIn::InvocationId => ("gl_InvocationID", Signed, None),
        BuiltIn::PatchVertices => ("gl_PatchVerticesIn", Signed, None),
        BuiltIn::TessCoord => ("gl_TessCoord", Signed, None),
        BuiltIn::TessLevelOuter => ("gl_TessLevelOuter", Signed, None),
        BuiltIn::TessLevelInner => ("gl_TessLevelInner", Signed, None),
        BuiltIn::CullPrimitiveEXT => ("gl_CullPrimitiveEXT", Signed, None),
        BuiltIn::PrimitivePointIndicesEXT => ("gl_PrimitivePointIndicesEXT", Unsigned, None),
        BuiltIn::PrimitiveLineIndicesEXT => ("gl_PrimitiveLineIndicesEXT", Unsigned, None),
        BuiltIn::PrimitiveTriangleIndicesEXT => ("gl_PrimitiveTriangleIndicesEXT", Unsigned, None),
        BuiltIn::LaunchIdKHR => ("gl_LaunchIDEXT", Unsigned, RAYS),
        BuiltIn::LaunchSizeKHR => ("gl_LaunchSizeEXT", Unsigned, RAYS),
        BuiltIn::InstanceId => ("gl_InstanceID", Signed, RAYS),
        BuiltIn::InstanceCustomIndexKHR => ("gl_InstanceCustomIndexEXT", Signed, RAYS),
        BuiltIn::RayGeometryIndexKHR => ("gl_GeometryIndexEXT", Signed, RAYS),
        BuiltIn::WorldRayOriginKHR => ("gl_WorldRayOriginEXT", Unsigned, RAYS),
        BuiltIn::WorldRayDirectionKHR => ("gl_WorldRayDirectionEXT", Unsigned, RAYS),
        BuiltIn::ObjectRayOriginKHR => ("gl_ObjectRayOriginEXT", Unsigned, RAYS),
        BuiltIn::ObjectRayDirectionKHR => ("gl_ObjectRayDirectionEXT", Unsigned, RAYS),
        BuiltIn::RayTminKHR => ("gl_RayTminEXT", Unsigned, RAYS),
        BuiltIn::RayTmaxKHR => ("gl_RayTmaxEXT", Unsigned, RAYS),
        BuiltIn::IncomingRayFlagsKHR => ("gl_IncomingRayFlagsEXT", Unsigned, RAYS),
        BuiltIn::HitKindKHR => ("gl_HitKindEXT", Unsigned, RAYS),
        BuiltIn::ObjectToWorldKHR => ("gl_ObjectToWorldEXT", Unsigned, RAYS),
        BuiltIn::WorldToObjectKHR => ("gl_WorldToObjectEXT", Unsigned, RAYS),
        BuiltIn::HitTNV => ("gl_HitTEXT", Unsigned, RAYS),
        BuiltIn::CurrentRayTimeNV => ("gl_CurrentRayTimeNV", Unsigned, Some(Need::Vulkan(super::stages::MOTION_BLUR))),
        BuiltIn::CullMaskKHR => ("gl_CullMaskEXT", Unsigned, Some(Need::Vulkan("GL_EXT_ray_cull_mask"))),
        BuiltIn::HitTriangleVertexPositionsKHR => ("gl_HitTriangleVertexPositionsEXT", Unsigned, Some(Need::Vulkan("GL_EXT_ray_tracing_position_fetch"))),
        _ => return None,
    };
    Some(Known { name, kind, need })
}
