//! The memory model and execution modes.

use rustc_hash::FxHashMap;
use spirkit_spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode as M, FPFastMathMode, Id, Inst, MemoryModel, Op,
};

use crate::model::*;
use crate::report::{Check, Report, either};

/// The stages that may declare a mode.
#[rustfmt::skip]
fn stages_of(mode: M) -> Stages {
    match mode {
        M::Invocations | M::InputPoints | M::InputLines | M::InputLinesAdjacency | M::InputTrianglesAdjacency
        | M::OutputLineStrip | M::OutputTriangleStrip => Stages::GEOMETRY,
        M::OutputPoints => Stages::GEOMETRY.or(Stages::MESH),
        M::SpacingEqual | M::SpacingFractionalEven | M::SpacingFractionalOdd | M::VertexOrderCw | M::VertexOrderCcw
        | M::PointMode | M::Quads | M::Isolines => Stages::TESSELLATION,
        M::Triangles => Stages::GEOMETRY.or(Stages::TESSELLATION),
        M::OutputVertices => Stages::GEOMETRY.or(Stages::TESSELLATION).or(Stages::MESH),
        M::OutputLinesEXT | M::OutputTrianglesEXT | M::OutputPrimitivesEXT => Stages::MESH,
        M::QuadDerivativesKHR => Stages::FRAGMENT.or(Stages::COMPUTE),
        M::PixelCenterInteger | M::OriginUpperLeft | M::OriginLowerLeft | M::EarlyFragmentTests | M::RequireFullQuadsKHR
        | M::PostDepthCoverage | M::StencilRefReplacingEXT
        | M::DepthReplacing | M::DepthGreater | M::DepthLess | M::DepthUnchanged
        | M::NonCoherentColorAttachmentReadEXT | M::NonCoherentDepthAttachmentReadEXT
        | M::NonCoherentStencilAttachmentReadEXT | M::NonCoherentTileAttachmentReadQCOM
        | M::EarlyAndLateFragmentTestsAMD => Stages::FRAGMENT,
        _ if [Reach::INTERLOCK_MODES, FRONT_STENCIL, BACK_STENCIL].iter().any(|modes| modes.contains(&mode)) =>
            Stages::FRAGMENT,
        M::LocalSizeHint | M::LocalSizeHintId | M::VecTypeHint | M::ContractionOff => Stages::KERNEL,
        M::LocalSize | M::LocalSizeId => Stages::KERNEL.or(Stages::WORKGROUPS),
        M::TileShadingRateQCOM => Stages::COMPUTE,
        _ => Stages::ALL,
    }
}

const FRONT_STENCIL: &[M] = &[M::StencilRefUnchangedFrontAMD, M::StencilRefLessFrontAMD, M::StencilRefGreaterFrontAMD];
const BACK_STENCIL: &[M] = &[M::StencilRefUnchangedBackAMD, M::StencilRefLessBackAMD, M::StencilRefGreaterBackAMD];

/// Modes of which these stages declare at most one, and whether they must declare one.
const CHOICES: &[(Stages, &[M], bool)] = &[
    (Stages::FRAGMENT, &[M::OriginUpperLeft, M::OriginLowerLeft], true),
    (Stages::FRAGMENT, &[M::DepthGreater, M::DepthLess, M::DepthUnchanged], false),
    (Stages::FRAGMENT, Reach::INTERLOCK_MODES, false),
    (Stages::FRAGMENT, FRONT_STENCIL, false),
    (Stages::FRAGMENT, BACK_STENCIL, false),
    (Stages::TESSELLATION, &[M::SpacingEqual, M::SpacingFractionalEven, M::SpacingFractionalOdd], false),
    (Stages::TESSELLATION, &[M::Triangles, M::Quads, M::Isolines], false),
    (Stages::TESSELLATION, &[M::VertexOrderCw, M::VertexOrderCcw], false),
    (
        Stages::GEOMETRY,
        &[M::InputPoints, M::InputLines, M::InputLinesAdjacency, M::Triangles, M::InputTrianglesAdjacency],
        true,
    ),
    (Stages::GEOMETRY, &[M::OutputPoints, M::OutputLineStrip, M::OutputTriangleStrip], true),
    (Stages::MESH_EXT, &[M::OutputPoints, M::OutputLinesEXT, M::OutputTrianglesEXT], true),
    (Stages::MESH_EXT, &[M::OutputVertices], true),
    (Stages::MESH_EXT, &[M::OutputPrimitivesEXT], true),
    (Stages::COMPUTE, &[M::LocalSize, M::TileShadingRateQCOM], false),
    (Stages::COMPUTE, &[M::LocalSizeId, M::TileShadingRateQCOM], false),
];

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    let mut stages: FxHashMap<Id, Stages> = FxHashMap::default();
    // This constant overrides every entry point's size.
    let has_size_constant = cx.module.globals().any(|inst| {
        inst.op() == Op::Decorate
            && inst.value::<Decoration>(1) == Decoration::BuiltIn
            && inst.value::<BuiltIn>(2) == BuiltIn::WorkgroupSize
    });
    for entry in &cx.entry_points {
        let joined = stages.entry(entry.inst.id(1)).or_default();
        *joined = joined.or(entry.stage);
        report.blame(entry.inst, choices(cx, entry, has_size_constant));
    }
    let mut seen = FxHashMap::default();
    for inst in cx.module.globals() {
        match inst.op() {
            Op::MemoryModel => report.add(inst, memory_model(cx)),
            Op::ExecutionMode | Op::ExecutionModeId => {
                let mode: M = inst.value(1);
                // These are declared once for each width or type. So are most of Intel's, which follow the interlock
                // modes.
                let per_width = (M::DenormPreserve..=M::RoundingModeRTZ).contains(&mode)
                    || mode == M::FPFastMathDefault
                    || mode.0 > M::ShadingRateInterlockUnorderedEXT.0 && inst.operand_count() > 2;
                let first = seen.insert((inst.id(0), mode, per_width.then(|| inst.literal(2))), inst);
                report
                    .blame(inst, execution_mode(cx, inst, stages.get(&inst.id(0)).copied(), first, has_size_constant));
            }
            _ => {}
        }
    }
}

fn memory_model(cx: &Context<'_>) -> Check {
    let (addressing, model) = (cx.addressing, cx.memory_model);
    ensure!(
        model == MemoryModel::Vulkan || !cx.has(Capability::VulkanMemoryModel),
        "the capability VulkanMemoryModel needs the Vulkan memory model, not {model}"
    );
    ensure!(!cx.vulkan || cx.is_logical(), "Vulkan does not have the addressing model {addressing}";
        vuid("None-04635"));
    if cx.is_opencl() {
        ensure!(
            matches!(addressing, AddressingModel::Physical32 | AddressingModel::Physical64),
            "OpenCL needs Physical32 or Physical64 addressing"
        );
        ensure!(model == MemoryModel::OpenCL, "OpenCL needs the OpenCL memory model");
    }
    ensure!(
        !(cx.shader
            && cx
                .module
                .globals()
                .any(|it| it.op() == Op::Capability && it.value::<Capability>(0) == Capability::CooperativeMatrixKHR))
            || cx.has(Capability::VulkanMemoryModel),
        "in a shader, CooperativeMatrixKHR needs the Vulkan memory model"
    );
    Ok(())
}

fn choices(cx: &Context<'_>, entry: &EntryPoint<'_>, has_size_constant: bool) -> Check {
    for &(_, modes, is_required) in CHOICES.iter().filter(|choice| cx.shader && choice.0.meets(entry.stage)) {
        let count = entry.count(modes);
        ensure!(count <= 1, "a {} entry point can have only one of {}", entry.stage, either(modes));
        ensure!(count == 1 || !is_required, "a {} entry point needs the execution mode {}", entry.stage, either(modes));
    }
    ensure!(!cx.vulkan || !cx.has(Capability::TileShadingQCOM)
        || entry.stage.meets(Stages::COMPUTE.or(Stages::FRAGMENT)),
        "the capability TileShadingQCOM is only for compute and fragment shaders"; vuid("TileShadingQCOM-10686"));
    let has_size = has_size_constant || entry.count(&[M::LocalSize, M::LocalSizeId, M::TileShadingRateQCOM]) > 0;
    ensure!(has_size || !cx.vulkan || !entry.stage.meets(Stages::WORKGROUPS), "the entry point has no workgroup size";
        vuid("None-10685"),
        help("give it the execution mode LocalSize"));
    if !cx.vulkan || has_size_constant {
        return Ok(());
    }
    let Some(size) = entry.mode(M::LocalSize) else { return Ok(()) };
    let [x, y, z] = [2, 3, 4].map(|n| size.literal(n));
    ensure!(entry.mode(M::DerivativeGroupQuadsKHR).is_none() || (x % 2 == 0 && y % 2 == 0),
        "with DerivativeGroupQuadsKHR, the workgroup's width and height must be even";
        vuid("DerivativeGroupQuadsKHR-10151"));
    ensure!(entry.mode(M::DerivativeGroupLinearKHR).is_none() || x.wrapping_mul(y).wrapping_mul(z) % 4 == 0,
        "with DerivativeGroupLinearKHR, the workgroup's size must be a multiple of 4";
        vuid("DerivativeGroupLinearKHR-10152"));
    Ok(())
}

fn execution_mode(
    cx: &Context<'_>,
    inst: Inst<'_>,
    stages: Option<Stages>,
    first: Option<Inst<'_>>,
    has_size_constant: bool,
) -> Check {
    let mode: M = inst.value(1);
    let Some(stages) = stages else {
        fail!("an execution mode must be given to an entry point"; see(cx.module.def(inst.id(0)), "this is not one"))
    };
    ensure!(first.is_none(), "{mode} is declared twice"; see(first, "first here"));
    let takes_ids = inst.ids_from(2).next().is_some();
    let needed = if takes_ids { Op::ExecutionModeId } else { Op::ExecutionMode };
    ensure!(inst.op() == needed, "{mode} must be declared with {needed}");
    ensure!(stages.is_within(stages_of(mode)), "a {} entry point cannot have the execution mode {mode}",
        stages.without(stages_of(mode));
        help(format_args!("it is for {}", stages_of(mode))));
    if mode == M::FPFastMathDefault {
        return fast_math_default(cx, inst);
    }
    if let Some(id) = inst.ids_from(2).find(|&id| !is_constant(cx.op_of(id))) {
        fail!("the operands of {mode} must be constants"; see(cx.module.def(id), "defined here"));
    }
    match mode {
        M::LocalSize | M::LocalSizeId => {
            let is_zero = |n| if takes_ids { cx.int_value(inst.id(n)) == Some(0) } else { inst.literal(n) == 0 };
            ensure!(has_size_constant || !(2..5).any(is_zero), "no dimension of a workgroup can be 0");
            ensure!(!takes_ids || !cx.vulkan || cx.vulkan_since(3) || cx.options.allow_local_size_id,
                "LocalSizeId needs Vulkan 1.3";
                vuid("VUID-RuntimeSpirv-LocalSizeId-06434"), help("with maintenance4, pass --allow-localsizeid"));
        }
        _ if !cx.vulkan => {}
        M::OriginLowerLeft => {
            fail!("Vulkan does not allow OriginLowerLeft"; vuid("OriginLowerLeft-04653"), help("use OriginUpperLeft"))
        }
        M::PixelCenterInteger => fail!("Vulkan does not allow PixelCenterInteger"; vuid("PixelCenterInteger-04654")),
        M::OutputVertices | M::OutputPrimitivesEXT if stages.meets(Stages::MESH_EXT) => {
            ensure!(inst.literal(2) > 0, "{mode} must be at least 1";
                vuid(if mode == M::OutputVertices { "MeshEXT-07330" } else { "MeshEXT-07331" }));
        }
        M::TileShadingRateQCOM => {
            ensure!(
                inst.literal(2).is_power_of_two() && inst.literal(3).is_power_of_two(),
                "the x and y rates of {mode} must be powers of two"
            );
        }
        _ => {}
    }
    Ok(())
}

fn fast_math_default(cx: &Context<'_>, inst: Inst<'_>) -> Check {
    ensure!(cx.ty(inst.id(2)).is(FLOAT), "the target of FPFastMathDefault must be a float type");
    let bits = if cx.type_of(inst.id(3)).is(I32) { cx.int_value(inst.id(3)) } else { None };
    let Some(mode) = bits.map(|bits| FPFastMathMode(bits as u32)) else {
        fail!("the flags of FPFastMathDefault must be a 32-bit integer OpConstant";
            see(cx.module.def(inst.id(3)), "defined here"));
    };
    ensure!(
        mode.bits().all(|bit| bit.info().is_some() && bit != FPFastMathMode::Fast),
        "FPFastMathDefault cannot have the flags {mode}"
    );
    let needed = FPFastMathMode::AllowContract | FPFastMathMode::AllowReassoc;
    ensure!(
        !mode.contains(FPFastMathMode::AllowTransform) || mode.contains(needed),
        "AllowTransform needs {needed} as well"
    );
    Ok(())
}
