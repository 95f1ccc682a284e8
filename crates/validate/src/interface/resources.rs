//! Resources: their bindings and block decorations, and the stages that may use each storage class.

use spirkit_spirv::{Api, Decoration as D, Inst, StorageClass as Class};

use super::globals;
use crate::model::*;
use crate::report::{Check, Report, either};
use crate::structure::ids::Uses;

/// The stages that may use a storage class.
fn stages_of(cx: &Context<'_>, class: Class) -> (Stages, &'static str) {
    match class {
        Class::Output if cx.vulkan => {
            (Stages::ALL.without(Stages::COMPUTE.or(Stages::RAY_TRACING).or(Stages::KERNEL)), "None-04644")
        }
        Class::Workgroup if cx.vulkan => (Stages::WORKGROUPS, "None-04645"),
        Class::TileImageEXT if cx.vulkan => (Stages::FRAGMENT, "None-08720"),
        Class::RayPayloadKHR => (Stages::TRACERS, "RayPayloadKHR-04698"),
        Class::IncomingRayPayloadKHR => (Stages::HITS.or(Stages::MISS), "IncomingRayPayloadKHR-04699"),
        Class::HitAttributeKHR => (Stages::HITS.or(Stages::INTERSECTION), "HitAttributeKHR-04701"),
        Class::CallableDataKHR => (Stages::TRACERS.or(Stages::CALLABLE), "CallableDataKHR-04704"),
        Class::IncomingCallableDataKHR => (Stages::CALLABLE, "IncomingCallableDataKHR-04705"),
        Class::ShaderRecordBufferKHR => (Stages::RAY_TRACING, "ShaderRecordBufferKHR-07119"),
        Class::TaskPayloadWorkgroupEXT => (Stages::TASK_EXT.or(Stages::MESH_EXT), ""),
        Class::HitObjectAttributeNV | Class::HitObjectAttributeEXT => (Stages::TRACERS, ""),
        _ => (Stages::ALL, ""),
    }
}

pub fn check(cx: &Context<'_>, uses: &Uses, report: &mut Report<'_>) {
    let mut is_used = cx.module.id_map();
    for (function, reach) in cx.reach.iter().enumerate().filter(|(_, reach)| reach.stages != Stages::NONE) {
        for &(id, user) in uses.of(function) {
            let Some(variable) = cx.module.def(id).filter(|def| is_variable(def.op())) else { continue };
            is_used.insert(id, ());
            let class = variable.value(0);
            let (stages, vuid) = stages_of(cx, class);
            let outcome = reach.only_in(cx, stages, format_args!("a variable in {class}"));
            report.blame(variable, outcome.map_err(|fault| fault.vuid(vuid).see(cx.module.inst(user), "used here")));
        }
    }
    for (variable, class) in globals(cx) {
        let is_used = is_used.get(variable.result().unwrap_or_default()).is_some();
        report.blame(variable, block(cx, variable, class).and_then(|()| binding(cx, variable, class, is_used)));
    }
}

fn block(cx: &Context<'_>, variable: Inst<'_>, class: Class) -> Check {
    let ty = cx.contents(variable).unarrayed();
    if !cx.vulkan || !ty.is_struct() {
        return Ok(());
    }
    let (allowed, vuid): (&[D], _) = match class {
        Class::Uniform => (&[D::Block, D::BufferBlock], "Uniform-06676"),
        Class::StorageBuffer | Class::PushConstant => (&[D::Block], "PushConstant-06675"),
        _ => return Ok(()),
    };
    ensure!(allowed.iter().any(|&decoration| cx.is_decorated(ty.id, decoration)),
        "the structure of a variable in {class} must be a {}", either(allowed);
        vuid(vuid), see(ty.def(), "the structure"), help("decorate it `Block`"));
    Ok(())
}

fn binding(cx: &Context<'_>, variable: Inst<'_>, class: Class, is_used: bool) -> Check {
    let id = variable.result().unwrap_or_default();
    let (needed, vuid): (&[D], _) = match (cx.options.env.api(), class) {
        (_, Class::TileAttachmentQCOM) => (&[D::DescriptorSet, D::Binding], "TileAttachmentQCOM-10695"),
        _ if cx.is_heap(id) => return Ok(()),
        (Api::Vulkan(_), Class::Uniform | Class::StorageBuffer | Class::UniformConstant) => {
            (&[D::DescriptorSet, D::Binding], "UniformConstant-06677")
        }
        (Api::OpenGl(_), Class::Uniform | Class::StorageBuffer)
            if is_used && cx.contents(variable).holds(Holds::BLOCK) =>
        {
            (&[D::Binding], "")
        }
        _ => return Ok(()),
    };
    for &decoration in needed {
        ensure!(cx.is_decorated(id, decoration), "a variable in {class} needs a {decoration}";
            vuid(vuid), help(format_args!("decorate it, as in `{decoration} 0`")));
    }
    Ok(())
}
