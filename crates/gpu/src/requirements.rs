//! Refuses, by name, a shader or a dispatch that asks for more than the device has.

use spirkit_job::{ComputePass, Error, ShaderStage};
use spirkit_spirv::{Capability, CooperativeMatrixUse, Decoration, ExecutionMode, Inst, NumberType, Op};
use vulkanalia_sys as vk;

use crate::api::version;
use crate::context::Context;
use crate::needs::Needs;

/// These are allowed width by width, so it is their execution modes that are checked.
const FLOAT_CONTROLS: [Capability; 5] = [
    Capability::DenormPreserve,
    Capability::DenormFlushToZero,
    Capability::SignedZeroInfNanPreserve,
    Capability::RoundingModeRTE,
    Capability::RoundingModeRTZ,
];

pub fn check(context: &Context, pass: &ComputePass, needs: &Needs) -> Result<(), Error> {
    check_module(context, &pass.stage)?;
    let limits = &context.physical.limits;
    for (axis, name) in ["x", "y", "z"].iter().enumerate() {
        let (groups, size) = (pass.groups[axis].into(), needs.workgroup_size[axis].into());
        context.limit(groups, limits.max_compute_work_group_count[axis], &format!("workgroups along {name}"))?;
        context.limit(
            size,
            limits.max_compute_work_group_size[axis],
            &format!("invocations along a workgroup's {name}"),
        )?;
    }
    let invocations = needs.workgroup_size.iter().map(|&size| u64::from(size)).product();
    context.limit(invocations, limits.max_compute_work_group_invocations, "invocations in a workgroup")?;
    context.limit(needs.workgroup_bytes.into(), limits.max_compute_shared_memory_size, "bytes of workgroup memory")?;
    check_subgroups(context, pass, needs.workgroup_size[0], invocations)
}

fn check_subgroups(context: &Context, pass: &ComputePass, width: u32, invocations: u64) -> Result<(), Error> {
    let subgroups = &context.features.subgroups;
    if let Some(size) = pass.stage.subgroup_size {
        if !size.is_power_of_two() || !subgroups.sizes.contains(&size) {
            return Err(context.lacks(format!("subgroups of {size} invocations")));
        }
        if subgroups.vary() {
            context.limit(invocations.div_ceil(size.into()), subgroups.max_count, "subgroups in a workgroup")?;
        }
    }
    let are_full =
        subgroups.can_be_full && width.is_multiple_of(pass.stage.subgroup_size.unwrap_or(*subgroups.sizes.end()));
    if has_matrices(pass) && !are_full {
        return Err(context.lacks("cooperative matrices in a workgroup whose width is not a whole number of subgroups"));
    }
    if pass.stage.full_subgroups && !are_full {
        return Err(context.lacks("full subgroups for this workgroup size"));
    }
    Ok(())
}

pub fn check_module(context: &Context, stage: &ShaderStage) -> Result<(), Error> {
    let newest_minor = match context.physical.version {
        vulkan if vulkan >= version(3) => 6,
        vulkan if vulkan >= version(2) => 5,
        _ => 3 + u8::from(context.features.extensions.contains(&c"VK_KHR_spirv_1_4")),
    };
    if stage.module.version().minor > newest_minor {
        return Err(context.lacks(format!("SPIR-V {}", stage.module.version())));
    }
    for inst in stage.module.globals() {
        match inst.op() {
            Op::Capability => {
                let capability = inst.value(0);
                if !context.features.allows(capability) && !FLOAT_CONTROLS.contains(&capability) {
                    return Err(context.lacks(format!("the capability {capability}")));
                }
            }
            Op::Extension if !context.features.allows_spirv_extension(&inst.string(0)) => {
                return Err(context.lacks(format!("the extension {}", inst.string(0))));
            }
            Op::TypeCooperativeMatrixKHR => check_matrix(context, stage, inst)?,
            Op::ExecutionMode => {
                let mode = inst.value(1);
                let Some(offered) = float_control(context, mode) else { continue };
                let width = inst.literal(2);
                if ![16, 32, 64].into_iter().zip(offered).any(|it| it == (width, vk::TRUE)) {
                    return Err(context.lacks(format!("{mode} for {width}-bit floats")));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Vulkan runs cooperative matrices only in full subgroups.
pub fn has_matrices(pass: &ComputePass) -> bool {
    pass.stage.module.globals().any(|inst| inst.op() == Op::TypeCooperativeMatrixKHR)
}

/// A size that is computed from specialisation constants is left to the driver.
fn check_matrix(context: &Context, stage: &ShaderStage, matrix: Inst<'_>) -> Result<(), Error> {
    use vk::ComponentTypeKHR as Component;
    let module = matrix.module();
    let constant = |operand| {
        let id = matrix.id(operand);
        let given = module.decoration(id, Decoration::SpecId).and_then(|it| stage.specialization.get(&it.literal()));
        given.copied().or(module.constant_bits(id)).map(|bits| bits as u32)
    };
    let [Some(scope), Some(rows), Some(columns), Some(role)] = [1, 2, 3, 4].map(constant) else { return Ok(()) };
    let number = module.def(matrix.id(0)).and_then(Inst::number_type);
    let (kind, width, components): (_, _, &[Component]) = match number {
        Some(NumberType::Float { width: 16, .. }) => ("float", 16, &[Component::FLOAT16]),
        Some(NumberType::Float { width: 32, .. }) => ("float", 32, &[Component::FLOAT32]),
        Some(NumberType::Float { width, .. }) => ("float", width, &[Component::FLOAT64]),
        Some(NumberType::Int { width: 8, .. }) => ("integer", 8, &[Component::SINT8, Component::UINT8]),
        Some(NumberType::Int { width: 16, .. }) => ("integer", 16, &[Component::SINT16, Component::UINT16]),
        Some(NumberType::Int { width: 32, .. }) => ("integer", 32, &[Component::SINT32, Component::UINT32]),
        _ => ("integer", 64, &[Component::SINT64, Component::UINT64]),
    };
    let is_offered = context.features.matrices.iter().any(|it| {
        let (size, types) = match CooperativeMatrixUse(role) {
            CooperativeMatrixUse::MatrixAKHR => ((it.m_size, it.k_size), [it.a_type; 2]),
            CooperativeMatrixUse::MatrixBKHR => ((it.k_size, it.n_size), [it.b_type; 2]),
            _ => ((it.m_size, it.n_size), [it.c_type, it.result_type]),
        };
        it.scope.as_raw().cast_unsigned() == scope
            && size == (rows, columns)
            && types.iter().any(|ty| components.contains(ty))
    });
    if is_offered {
        Ok(())
    } else {
        Err(context.lacks(format!("{rows}x{columns} cooperative matrices of {width}-bit {kind}s in this role")))
    }
}

/// By the name of a property such as `shaderDenormPreserveFloat32`. `None` for any other name.
pub fn offers_float_control(context: &Context, name: &str) -> Option<bool> {
    use ExecutionMode as Mode;
    let (mode, width) = name.strip_prefix("shader")?.split_once("Float")?;
    let modes = [
        Mode::DenormPreserve,
        Mode::DenormFlushToZero,
        Mode::SignedZeroInfNanPreserve,
        Mode::RoundingModeRTE,
        Mode::RoundingModeRTZ,
    ];
    let offered = float_control(context, modes.into_iter().find(|it| it.to_string() == mode)?)?;
    Some(offered[["16", "32", "64"].iter().position(|&it| it == width)?] != 0)
}

/// Whether the device has a mode for 16, 32 and 64 bits.
fn float_control(context: &Context, mode: ExecutionMode) -> Option<[vk::Bool32; 3]> {
    let it = &context.features.float_controls;
    Some(match mode {
        ExecutionMode::DenormPreserve => {
            [it.shader_denorm_preserve_float16, it.shader_denorm_preserve_float32, it.shader_denorm_preserve_float64]
        }
        ExecutionMode::DenormFlushToZero => [
            it.shader_denorm_flush_to_zero_float16,
            it.shader_denorm_flush_to_zero_float32,
            it.shader_denorm_flush_to_zero_float64,
        ],
        ExecutionMode::SignedZeroInfNanPreserve => [
            it.shader_signed_zero_inf_nan_preserve_float16,
            it.shader_signed_zero_inf_nan_preserve_float32,
            it.shader_signed_zero_inf_nan_preserve_float64,
        ],
        ExecutionMode::RoundingModeRTE => [
            it.shader_rounding_mode_rte_float16,
            it.shader_rounding_mode_rte_float32,
            it.shader_rounding_mode_rte_float64,
        ],
        ExecutionMode::RoundingModeRTZ => [
            it.shader_rounding_mode_rtz_float16,
            it.shader_rounding_mode_rtz_float32,
            it.shader_rounding_mode_rtz_float64,
        ],
        _ => return None,
    })
}
