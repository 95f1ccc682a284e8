//! Vulkan's built-in variables: the stages that read and write each, and its type.

use spirkit_spirv::BuiltIn as B;

use crate::model::*;

/// A VUID's number, or 0 where there is none.
pub type Vuid = u16;

#[derive(Clone, Copy)]
pub struct Row {
    /// The stages in which it is an input, and those in which it is an output.
    pub read: Stages,
    pub written: Stages,
    pub pattern: Pattern,
    pub stage_vuid: Vuid,
    /// For a wrong storage class: where it should be an input, an output, or either.
    pub class_vuids: [Vuid; 3],
    pub type_vuid: Vuid,
}

/// An input whose three rules are numbered from `first`.
const fn input(stages: Stages, pattern: Pattern, first: Vuid) -> Row {
    Row {
        read: stages,
        written: Stages::NONE,
        pattern,
        stage_vuid: first,
        class_vuids: [first + 1; 3],
        type_vuid: first + 2,
    }
}

const fn output(stages: Stages, pattern: Pattern, first: Vuid) -> Row {
    Row { read: Stages::NONE, written: stages, ..input(stages, pattern, first) }
}

/// An input of every stage, whose two rules are numbered from `first`.
const fn everywhere(pattern: Pattern, first: Vuid) -> Row {
    input(Stages::ALL, pattern, first - 1)
}

const fn varying(
    read: Stages,
    written: Stages,
    pattern: Pattern,
    stage_vuid: Vuid,
    class_vuids: [Vuid; 3],
    type_vuid: Vuid,
) -> Row {
    Row { read, written, pattern, stage_vuid, class_vuids, type_vuid }
}

#[rustfmt::skip]
pub fn row(built_in: B) -> Option<Row> {
    const VERTEX: Stages = Stages::VERTEX;
    const FRAGMENT: Stages = Stages::FRAGMENT;
    const GROUPS: Stages = Stages::WORKGROUPS;
    /// The stages that take whole primitives in.
    const MIDDLE: Stages = Stages::TESSELLATION.or(Stages::GEOMETRY);
    const BEFORE_RASTER: Stages = MIDDLE.or(VERTEX).or(Stages::MESH);
    const LAST_BEFORE_RASTER: Stages = BEFORE_RASTER.without(Stages::CONTROL);
    const ON_OBJECT: Stages = Stages::HITS.or(Stages::INTERSECTION);
    const ON_RAY: Stages = ON_OBJECT.or(Stages::MISS);
    Some(match built_in {
        B::Position => varying(MIDDLE, BEFORE_RASTER, F32.vector(4), 4318, [4320, 4319, 4320], 4321),
        B::PointSize => varying(MIDDLE, BEFORE_RASTER, F32, 4314, [4316, 4315, 4316], 4317),
        B::ClipDistance => varying(MIDDLE.or(FRAGMENT), BEFORE_RASTER, F32.any_array(), 4187, [4189, 4188, 4190], 4191),
        B::CullDistance => varying(MIDDLE.or(FRAGMENT), BEFORE_RASTER, F32.any_array(), 4196, [4198, 4197, 4199], 4200),
        B::PrimitiveId =>
            varying(MIDDLE.or(FRAGMENT).or(ON_OBJECT), Stages::GEOMETRY.or(Stages::MESH), I32, 4330, [4334, 4336, 4335],
                4337),
        B::Layer => varying(FRAGMENT, LAST_BEFORE_RASTER, I32, 4272, [4275, 4274, 4274], 4276),
        B::ViewportIndex => varying(FRAGMENT, LAST_BEFORE_RASTER, I32, 4404, [4407, 4406, 4406], 4408),
        B::TessLevelOuter => varying(Stages::EVALUATION, Stages::CONTROL, F32.array(4), 4390, [4392, 4391, 4391], 4393),
        B::TessLevelInner => varying(Stages::EVALUATION, Stages::CONTROL, F32.array(2), 4394, [4396, 4395, 4395], 4397),
        B::PrimitiveShadingRateKHR => output(LAST_BEFORE_RASTER.without(Stages::EVALUATION), I32, 4484),
        B::ViewIndex => input(Stages::ALL.without(Stages::COMPUTE), I32, 4401),

        B::VertexIndex => input(VERTEX, I32, 4398),
        B::InstanceIndex => input(VERTEX, I32, 4263),
        B::BaseVertex => input(VERTEX, I32, 4184),
        B::BaseInstance => input(VERTEX, I32, 4181),
        B::DrawIndex => input(VERTEX.or(Stages::MESH).or(Stages::TASK), I32, 4207),
        B::InvocationId => input(Stages::CONTROL.or(Stages::GEOMETRY), I32, 4257),
        B::TessCoord => input(Stages::EVALUATION, F32.vector(3), 4387),
        B::PatchVertices => input(Stages::TESSELLATION, I32, 4308),

        B::FragCoord => input(FRAGMENT, F32.vector(4), 4210),
        B::PointCoord => input(FRAGMENT, F32.vector(2), 4311),
        B::FrontFacing => input(FRAGMENT, BOOL, 4229),
        B::HelperInvocation => input(FRAGMENT, BOOL, 4239),
        B::FullyCoveredEXT => input(FRAGMENT, BOOL, 4232),
        B::SampleId => input(FRAGMENT, I32, 4354),
        B::SamplePosition => input(FRAGMENT, F32.vector(2), 4360),
        B::SampleMask => Row { written: FRAGMENT, ..input(FRAGMENT, I32.any_array(), 4357) },
        B::ShadingRateKHR => input(FRAGMENT, I32, 4490),
        B::FragSizeEXT => input(FRAGMENT, I32.vector(2), 4220),
        B::FragInvocationCountEXT => input(FRAGMENT, I32, 4217),
        B::BaryCoordKHR => input(FRAGMENT, F32.vector(3), 4154),
        B::BaryCoordNoPerspKHR => input(FRAGMENT, F32.vector(3), 4160),
        B::FragDepth => output(FRAGMENT, F32, 4213),
        B::FragStencilRefEXT => output(FRAGMENT, INT, 4223),

        B::NumWorkgroups => input(GROUPS, I32.vector(3), 4296),
        B::WorkgroupSize => input(GROUPS, I32.vector(3), 4425),
        B::WorkgroupId => input(GROUPS, I32.vector(3), 4422),
        B::LocalInvocationId => input(GROUPS, I32.vector(3), 4281),
        B::GlobalInvocationId => input(GROUPS, I32.vector(3), 4236),
        B::LocalInvocationIndex => input(GROUPS, I32, 4284),
        B::NumSubgroups => input(GROUPS, I32, 4293),
        B::SubgroupId => input(GROUPS, I32, 4367),

        B::SubgroupSize => everywhere(I32, 4382),
        B::SubgroupLocalInvocationId => everywhere(I32, 4380),
        B::SubgroupEqMask => everywhere(I32.vector(4), 4370),
        B::SubgroupGeMask => everywhere(I32.vector(4), 4372),
        B::SubgroupGtMask => everywhere(I32.vector(4), 4374),
        B::SubgroupLeMask => everywhere(I32.vector(4), 4376),
        B::SubgroupLtMask => everywhere(I32.vector(4), 4378),
        B::DeviceIndex => everywhere(I32, 4205),
        B::SMCountNV => everywhere(I32, 4363),
        B::SMIDNV => everywhere(I32, 4365),
        B::WarpsPerSMNV => everywhere(I32, 4418),
        B::WarpIDNV => everywhere(I32, 4420),
        B::CoreCountARM => everywhere(I32, 7595),
        B::CoreMaxIDARM => everywhere(I32, 7597),
        B::CoreIDARM => everywhere(I32, 7599),
        B::WarpMaxIDARM => everywhere(I32, 7601),
        B::WarpIDARM => everywhere(I32, 7603),

        B::CullPrimitiveEXT => output(Stages::MESH_EXT, BOOL, 7034),
        B::PrimitivePointIndicesEXT => varying(Stages::NONE, Stages::MESH_EXT, I32.any_array(), 7041, [7043; 3], 7044),
        B::PrimitiveLineIndicesEXT =>
            varying(Stages::NONE, Stages::MESH_EXT, I32.vector(2).any_array(), 7047, [7049; 3], 7050),
        B::PrimitiveTriangleIndicesEXT =>
            varying(Stages::NONE, Stages::MESH_EXT, I32.vector(3).any_array(), 7053, [7055; 3], 7056),

        B::LaunchIdKHR => input(Stages::RAY_TRACING, I32.vector(3), 4266),
        B::LaunchSizeKHR => input(Stages::RAY_TRACING, I32.vector(3), 4269),
        B::WorldRayOriginKHR => input(ON_RAY, F32.vector(3), 4431),
        B::WorldRayDirectionKHR => input(ON_RAY, F32.vector(3), 4428),
        B::RayTminKHR => input(ON_RAY, F32, 4351),
        B::RayTmaxKHR => input(ON_RAY, F32, 4348),
        B::IncomingRayFlagsKHR => input(ON_RAY, I32, 4248),
        B::CullMaskKHR => input(ON_RAY, I32, 6735),
        B::ObjectRayOriginKHR => input(ON_OBJECT, F32.vector(3), 4302),
        B::ObjectRayDirectionKHR => input(ON_OBJECT, F32.vector(3), 4299),
        B::ObjectToWorldKHR => input(ON_OBJECT, F32.matrix(4, 3), 4305),
        B::WorldToObjectKHR => input(ON_OBJECT, F32.matrix(4, 3), 4434),
        B::InstanceId => input(ON_OBJECT, I32, 4254),
        B::InstanceCustomIndexKHR => input(ON_OBJECT, I32, 4251),
        B::RayGeometryIndexKHR => input(ON_OBJECT, I32, 4345),
        B::HitKindKHR => input(Stages::HITS, I32, 4242),
        B::HitTriangleVertexPositionsKHR => input(Stages::HITS, F32.vector(3).array(3), 8747),
        B::HitTNV => input(Stages::HITS, F32, 4245),
        _ => return None,
    })
}

/// For what a mesh shader writes once for each primitive: the rule that it is `PerPrimitiveEXT`, and that on its
/// length.
pub fn per_primitive(built_in: B) -> Option<(Vuid, Vuid)> {
    Some(match built_in {
        B::PrimitiveId => (7040, 10596),
        B::Layer => (7039, 10593),
        B::ViewportIndex => (7060, 10602),
        B::PrimitiveShadingRateKHR => (7059, 10599),
        B::CullPrimitiveEXT => (7038, 10589),
        B::PrimitivePointIndicesEXT => (0, 7046),
        B::PrimitiveLineIndicesEXT => (0, 7052),
        B::PrimitiveTriangleIndicesEXT => (0, 7058),
        _ => return None,
    })
}
