//! Entry points and their lists of variables.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_spirv::{Capability, Decoration, Inst, Op, StorageClass as Class, Version};

use super::variables;
use crate::model::*;
use crate::report::{Check, Report};

/// Classes of which an interface has at most one variable, each with its VUID if the rule is Vulkan's alone.
const SINGLE: &[(Class, &str)] = &[
    (Class::TaskPayloadWorkgroupEXT, ""),
    (Class::PushConstant, "OpVariable-06673"),
    (Class::IncomingRayPayloadKHR, "IncomingRayPayloadKHR-04700"),
    (Class::HitAttributeKHR, "HitAttributeKHR-04702"),
    (Class::IncomingCallableDataKHR, "IncomingCallableDataKHR-04706"),
];

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    let (mut names, mut stages) = (FxHashMap::default(), Stages::NONE);
    for entry in &cx.entry_points {
        if let Some(first) = names.insert((entry.inst.literal(0), entry.inst.string(2)), entry.inst) {
            let fault = fault!("two {} entry points have the same name", entry.stage; see(first, "the other"));
            report.add(entry.inst, Err(fault));
        }
        stages = stages.or(entry.stage);
        if cx.vulkan
            && stages.meets(Stages::TASK_NV.or(Stages::MESH_NV))
            && stages.meets(Stages::TASK_EXT.or(Stages::MESH_EXT))
        {
            let fault = fault!("a module cannot mix the NV and EXT mesh stages"; vuid("MeshEXT-07102"));
            report.add(entry.inst, Err(fault));
            stages = Stages::NONE;
        }
        report.blame(entry.inst, signature(cx, entry));
        report.blame(entry.inst, listed(cx, entry));
        report.blame(entry.inst, workgroup_blocks(cx, entry));
        for (variable, class) in variables(cx, entry) {
            let outcome = in_stage(cx, entry, variable, class);
            report.blame(variable, outcome.map_err(|fault| fault.see(entry.inst, "in this entry point")));
        }
    }
}

fn signature(cx: &Context<'_>, entry: &EntryPoint<'_>) -> Check {
    let def = cx.module.def(entry.inst.id(1));
    let Some(function) = def.filter(|def| def.op() == Op::Function) else {
        fail!("an entry point must be a function"; see(def, "defined here"))
    };
    ensure!(cx.result_of(function).op == Op::TypeVoid, "an entry point must return void";
        vuid("None-04633"), see(function, "the function"));
    let has_parameters = cx.module.def(function.id(1)).is_some_and(|ty| ty.operand_count() > 1);
    ensure!(!has_parameters || entry.stage == Stages::KERNEL, "a shader's entry point cannot have parameters";
        vuid("None-04633"), see(function, "the function"));
    ensure!(
        !cx.is_decorated(entry.inst.id(1), Decoration::LinkageAttributes),
        "an entry point cannot have LinkageAttributes"
    );
    Ok(())
}

fn listed(cx: &Context<'_>, entry: &EntryPoint<'_>) -> Check {
    let mut seen = FxHashSet::default();
    for def in entry.interface().filter_map(|id| cx.module.def(id)) {
        ensure!(is_variable(def.op()), "an interface can list only variables"; see(def, "this is not one"));
        let class: Class = def.value(0);
        if cx.version >= Version::V1_4 {
            ensure!(class != Class::Function, "an interface can list only global variables";
                see(def, "this one is local"));
            ensure!(seen.insert(def.index()), "the interface lists a variable twice"; see(def, "this one"));
        } else {
            ensure!(matches!(class, Class::Input | Class::Output),
                "before SPIR-V 1.4, an interface can list only inputs and outputs";
                see(def, format_args!("this is in {class}")));
        }
    }
    for &(single, vuid) in SINGLE.iter().filter(|row| cx.vulkan || row.1.is_empty()) {
        if single == Class::PushConstant && cx.has(Capability::PushConstantBanksNV) {
            continue;
        }
        if let Some((second, _)) = variables(cx, entry).filter(|it| it.1 == single).nth(1) {
            fail!("an interface can have only one variable in {single}"; vuid(vuid), see(second, "the second"));
        }
    }
    for class in [Class::Input, Class::Output] {
        let mut blocks = variables(cx, entry)
            .filter(|it| it.1 == class && cx.contents(it.0).is_struct() && cx.contents(it.0).holds(Holds::BUILT_IN))
            .map(|it| it.0);
        let first = blocks.next().map(Inst::index);
        if let Some(second) = blocks.find(|it| Some(it.index()) != first) {
            fail!("an interface can have only one block of built-ins in {class}"; see(second, "the second"));
        }
    }
    Ok(())
}

/// Workgroup variables that are blocks all start at the same address.
fn workgroup_blocks(cx: &Context<'_>, entry: &EntryPoint<'_>) -> Check {
    let is_block = |variable: &Inst<'_>| cx.is_decorated(cx.contents(*variable).id, Decoration::Block);
    let (blocks, plain): (Vec<_>, Vec<_>) =
        variables(cx, entry).filter(|it| it.1 == Class::Workgroup).map(|it| it.0).partition(is_block);
    let Some(&block) = blocks.first() else { return Ok(()) };
    cx.require(&[Capability::WorkgroupMemoryExplicitLayoutKHR], "a Block in Workgroup")
        .map_err(|fault| fault.at(block))?;
    ensure!(plain.is_empty(), "either all of an entry point's Workgroup variables are blocks, or none";
        see(block, "a block"), see(plain[0], "not a block"));
    let unaliased =
        blocks.iter().find(|block| !cx.is_decorated(block.result().unwrap_or_default(), Decoration::Aliased));
    ensure!(blocks.len() == 1 || unaliased.is_none(), "Workgroup blocks overlap, so each must be decorated Aliased";
        see(unaliased.copied(), "this one is not"));
    Ok(())
}

/// What an entry point's stage demands of one of its variables.
fn in_stage(cx: &Context<'_>, entry: &EntryPoint<'_>, variable: Inst<'_>, class: Class) -> Check {
    let (id, contents, stage) = (variable.result().unwrap_or_default(), cx.contents(variable), entry.stage);
    let has = |decoration| cx.is_decorated(id, decoration);
    for (own_stage, own_class) in [(Stages::FRAGMENT, Class::Input), (Stages::MESH_EXT, Class::Output)] {
        ensure!(
            stage != own_stage || class == own_class || !has(Decoration::PerPrimitiveEXT),
            "in a {stage} entry point, only a variable in {own_class} can be PerPrimitiveEXT"
        );
    }
    if !matches!(class, Class::Input | Class::Output) {
        return Ok(());
    }
    if stage == Stages::MESH_EXT && class == Class::Output && !has(Decoration::BuiltIn) {
        ensure!(contents.op == Op::TypeArray, "the outputs of a mesh shader must be arrays");
    }

    let is_built_in_struct = contents.is_struct() && contents.holds(Holds::BUILT_IN);
    ensure!(!is_built_in_struct || contents.holds(Holds::BLOCK), "a structure of built-ins must be a Block";
        vuid("Location-04919"), see(contents.def(), "the structure"));
    if !cx.vulkan {
        return Ok(());
    }
    ensure!(stage == Stages::FRAGMENT || !has(Decoration::Index), "only a fragment output can have an Index");
    let interpolation = [Decoration::Flat, Decoration::NoPerspective, Decoration::Sample, Decoration::Centroid]
        .into_iter()
        .find(|&it| has(it));
    match (stage, class, interpolation) {
        (Stages::VERTEX, Class::Input, Some(decoration)) => {
            fail!("a vertex input cannot be {decoration}"; vuid("Flat-06202"))
        }
        (Stages::FRAGMENT, Class::Output, Some(decoration)) => {
            fail!("a fragment output cannot be {decoration}"; vuid("Flat-06201"))
        }
        (Stages::FRAGMENT, Class::Input, _) if has(Decoration::PerVertexKHR) => {
            ensure!(contents.is_array(), "a PerVertexKHR input must be an array"; vuid("Input-06778"));
        }
        (Stages::FRAGMENT, Class::Input, _) if contents.is(INTS) || contents.is(FLOATS.bits(64)) => {
            ensure!(has(Decoration::Flat), "a fragment input of type {contents} must be Flat";
                vuid("Flat-04744"), help("decorate it `Flat`"));
        }
        _ => {
            ensure!(!has(Decoration::PerVertexKHR), "only a fragment input can be PerVertexKHR";
                vuid("PerVertexKHR-06777"));
        }
    }
    Ok(())
}
