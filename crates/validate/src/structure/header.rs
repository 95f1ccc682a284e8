//! The header, and the rules that concern the module as a whole.

use spirkit_spirv::{Capability, Location, Op, StorageClass, TargetEnv};

use crate::model::{Context, is_variable};
use crate::report::{Check, Report};

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    for rule in [version, bound, has_entry_point, variable_counts] {
        report.add(Location::Whole, rule(cx));
    }
}

fn version(cx: &Context<'_>) -> Check {
    let (env, version) = (cx.options.env, cx.version);
    if version <= env.spirv_version() {
        return Ok(());
    }
    let fault = fault!("the module is SPIR-V {version}, but {env} takes nothing after {}", env.spirv_version());
    Err(match TargetEnv::vulkan_for(version) {
        Some(newer) if cx.vulkan => fault.help(format_args!("target {newer}, or compile for {env}")),
        _ => fault,
    })
}

fn bound(cx: &Context<'_>) -> Check {
    let (bound, limit) = (cx.module.bound(), cx.options.limits.id_bound);
    ensure!(bound <= limit, "the id bound is {bound}, and the limit is {limit}");
    if let Some(inst) = cx.module.instructions().find(|inst| inst.result().is_some_and(|id| id.0 >= bound)) {
        fail!("id {} is not below the header's bound, {bound}", inst.result().unwrap_or_default().0; at(inst));
    }
    Ok(())
}

fn has_entry_point(cx: &Context<'_>) -> Check {
    ensure!(!cx.entry_points.is_empty() || cx.has_any(&[Capability::Linkage, Capability::GraphARM]),
        "the module has no entry point";
        help("add an OpEntryPoint, or for a library `OpCapability Linkage`"));
    if cx.has(Capability::GraphARM) {
        ensure!(
            cx.module.instructions().any(|inst| inst.op() == Op::GraphEntryPointARM),
            "a module with GraphARM must have an OpGraphEntryPointARM"
        );
    }
    if cx.has(Capability::BindlessTextureNV) {
        ensure!(
            cx.module.globals().any(|inst| inst.op() == Op::SamplerImageAddressingModeNV),
            "a module with BindlessTextureNV must have an OpSamplerImageAddressingModeNV"
        );
    }
    Ok(())
}

fn variable_counts(cx: &Context<'_>) -> Check {
    let limits = cx.options.limits;
    let mut globals = cx
        .module
        .globals()
        .filter(|inst| is_variable(inst.op()) && inst.value::<StorageClass>(0) != StorageClass::Function);
    if let Some(extra) = globals.nth(limits.global_variables as usize) {
        fail!("the module has more than {} global variables", limits.global_variables; at(extra));
    }
    for block in cx.functions.iter().filter_map(|function| function.blocks.first()) {
        if let Some(extra) =
            cx.insts(block.clone()).filter(|inst| is_variable(inst.op())).nth(limits.local_variables as usize)
        {
            fail!("the function has more than {} variables", limits.local_variables; at(extra));
        }
    }
    Ok(())
}
