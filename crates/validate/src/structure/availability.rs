//! The capabilities, extensions and versions that instructions and operands need, as the grammar gives them.

use std::fmt::Display;

use spirkit_spirv::grammar::{Availability, Category, bits};
use spirkit_spirv::{
    Api, BuiltIn, Capability as C, Decoration, ExtSet, GroupOperation, Inst, Op, Operand, OperandKind, Version,
};

use crate::model::Context;
use crate::report::{Check, Report, either};

pub const STORAGE_16_BIT: &[C] = &[
    C::StorageBuffer16BitAccess,
    C::UniformAndStorageBuffer16BitAccess,
    C::StoragePushConstant16,
    C::StorageInputOutput16,
];

/// Capabilities of core SPIR-V that no version of Vulkan has.
#[rustfmt::skip]
const NOT_IN_VULKAN: &[C] = &[
    C::Addresses, C::Linkage, C::Kernel, C::Vector16, C::Float16Buffer, C::ImageBasic, C::ImageReadWrite,
    C::ImageMipmap, C::Pipes, C::Groups, C::DeviceEnqueue, C::LiteralSampler, C::AtomicStorage, C::ImageRect,
    C::SampledRect, C::GenericPointer, C::SubgroupDispatch, C::NamedBarrier, C::PipeStorage, C::UniformDecoration,
];

/// Extensions that are written against a later version than 1.0.
const EXTENSION_VERSIONS: &[(&str, Version)] = &[
    ("SPV_KHR_vulkan_memory_model", Version::V1_3),
    ("SPV_QCOM_cooperative_matrix_conversion", Version::V1_3),
    ("SPV_KHR_workgroup_memory_explicit_layout", Version::V1_4),
    ("SPV_EXT_mesh_shader", Version::V1_4),
    ("SPV_EXT_shader_invocation_reorder", Version::V1_4),
    ("SPV_NV_shader_invocation_reorder", Version::V1_4),
    ("SPV_NV_cluster_acceleration_structure", Version::V1_4),
    ("SPV_NV_linear_swept_spheres", Version::V1_4),
    ("SPV_QCOM_image_processing", Version::V1_4),
    ("SPV_QCOM_image_processing2", Version::V1_4),
];

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    // An opcode is as available each time as it was the first.
    let mut seen = vec![false; cx.module.instructions().map(|inst| usize::from(inst.op().0) + 1).max().unwrap_or(0)];
    for inst in cx.module.instructions() {
        if !std::mem::replace(&mut seen[usize::from(inst.op().0)], true) {
            report.add(inst, opcode(cx, inst.op()));
        }
        for operand in inst.operands().filter(|operand| !operand.kind.is_id()) {
            report.add(inst, enumerants(cx, inst, operand));
        }
        match inst.op() {
            Op::Extension => report.add(inst, extension(cx, &inst.string(0))),
            Op::ExtInstImport => report.add(inst, import(cx, &inst.string(0))),
            _ => {}
        }
    }
}

fn opcode(cx: &Context<'_>, op: Op) -> Check {
    let Some(info) = op.info() else { fail!("unknown opcode {}", op.0) };
    let needs = &info.availability;
    ensure!(!info.name().starts_with("OpImageSparseSampleProj"), "{op} is reserved, and cannot be used");
    let by_amd_ballot = info.name().ends_with("NonUniformAMD") || (Op::GroupIAdd..=Op::GroupSMax).contains(&op);
    let is_exempt = by_amd_ballot && cx.has_extension("SPV_AMD_shader_ballot");
    if !needs.capabilities().is_empty() && !is_exempt {
        cx.require(needs.capabilities(), op)?;
    }
    // A capability answers for the version of what it enables; Shader is older than OpTerminateInvocation.
    if needs.capabilities().is_empty() || op == Op::TerminateInvocation || needs.last_version.is_some() {
        version(cx, needs, op)?;
    }
    Ok(())
}

fn enumerants(cx: &Context<'_>, inst: Inst<'_>, operand: Operand<'_>) -> Check {
    match operand.kind.category() {
        Category::ValueEnum if inst.op() == Op::Capability => capability(cx, C(operand.word())),
        Category::ValueEnum => enumerant(cx, operand.kind, operand.word()),
        Category::BitEnum => bits(operand.word()).try_for_each(|bit| enumerant(cx, operand.kind, bit)),
        _ => Ok(()),
    }
}

fn enumerant(cx: &Context<'_>, kind: OperandKind, value: u32) -> Check {
    let Some(info) = kind.enumerant(value) else { return Ok(()) };
    let what = format_args!("{} {}", kind.name(), info.name());
    let mut capabilities = info.availability.capabilities();
    match kind {
        // Compilers declare these members of gl_PerVertex whether or not the shader uses them.
        OperandKind::BuiltIn
            if matches!(BuiltIn(value), BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance) =>
        {
            return Ok(());
        }
        OperandKind::GroupOperation
            if value <= GroupOperation::ExclusiveScan.0 && cx.has_extension("SPV_AMD_shader_ballot") =>
        {
            return Ok(());
        }
        OperandKind::Decoration if Decoration(value) == Decoration::FPRoundingMode && cx.vulkan => {
            capabilities = STORAGE_16_BIT
        }
        _ => {}
    }
    if !capabilities.is_empty() {
        cx.require(capabilities, what)?;
    }
    version(cx, &info.availability, what)
}

fn version(cx: &Context<'_>, needs: &Availability, what: impl Display) -> Check {
    if let Some(last) = needs.last_version {
        ensure!(cx.version <= last, "{what} was removed after SPIR-V {last}, and the module is {}", cx.version);
    }
    if needs.version.is_some_and(|first| cx.version >= first) || needs.extensions().any(|name| cx.has_extension(name)) {
        return Ok(());
    }
    let extensions: Vec<_> = needs.extensions().collect();
    match (needs.version, &extensions[..]) {
        (None, []) => Ok(()),
        (Some(first), []) => fail!("{what} needs SPIR-V {first}, and the module is {}", cx.version),
        (first, extensions) => {
            let since = first.map(|first| format!("SPIR-V {first} or ")).unwrap_or_default();
            fail!("{what} needs {since}the extension {}", either(extensions); lacks(declaration_of(extensions[0])))
        }
    }
}

fn declaration_of(name: &str) -> String {
    format!("OpExtension \"{name}\"")
}

fn capability(cx: &Context<'_>, capability: C) -> Check {
    let Some(needs) = capability.info().map(|info| &info.availability) else { return Ok(()) };
    version(cx, needs, format_args!("the capability {capability}"))?;
    let env = cx.options.env;
    let is_allowed = match env.api() {
        // Toolchains use this environment for whatever needs SPIR-V 1.4, and spirv-val takes any capability in it.
        Api::Vulkan(Version::V1_1) if env.spirv_version() == Version::V1_4 => true,
        Api::Vulkan(api) => {
            let core =
                [Version::V1_0, Version::V1_3, Version::V1_5].get(usize::from(api.minor)).unwrap_or(&Version::V1_6);
            needs.version.is_some_and(|first| first <= *core) && !NOT_IN_VULKAN.contains(&capability)
        }
        Api::OpenCl(_) | Api::OpenClEmbedded(_) => capability != C::Shader,
        Api::Universal | Api::OpenGl(_) => true,
    };
    if is_allowed || needs.extensions().any(|name| cx.has_extension(name)) {
        return Ok(());
    }
    let extensions: Vec<_> = needs.extensions().collect();
    match extensions.first() {
        Some(name) => {
            fail!("in {env}, the capability {capability} needs the extension {}", either(&extensions);
                lacks(declaration_of(name)))
        }
        None => fail!("{env} does not allow the capability {capability}"),
    }
}

fn extension(cx: &Context<'_>, name: &str) -> Check {
    if let Some(&(_, first)) = EXTENSION_VERSIONS.iter().find(|(listed, _)| *listed == name) {
        ensure!(cx.version >= first, "{name} needs SPIR-V {first}, and the module is {}", cx.version);
    }
    Ok(())
}

fn import(cx: &Context<'_>, name: &str) -> Check {
    const EXTENSION: &str = "SPV_KHR_non_semantic_info";
    ensure!(!ExtSet::is_non_semantic_name(name) || cx.version >= Version::V1_6 || cx.has_extension(EXTENSION),
        "a non-semantic instruction set needs SPIR-V 1.6 or the extension {EXTENSION}"; lacks(declaration_of(EXTENSION)));
    Ok(())
}
