//! What makes OpenGL's stages link, and bind what they mean to.
//!
//! Binding points, the names of blocks and, before version 4.1, those of varyings belong to the whole program. So each
//! is made from what every stage can know by itself.

use spirkit_ir::{Edit, GlobalId, GraphicsOp, Op, Shader, Space, Type};
use spirkit_spirv::{Decoration, ExecutionModel};

use super::blocks::set_block_type;
use super::capabilities::{Glsl, class};
use crate::passes::globals::retype;
use crate::passes::linking::{self, Program};
use crate::passes::slots::Class;
use crate::passes::{resources, varyings};
use crate::refusal::{Result, Warnings};
use crate::target::Context;
use crate::{Resource, ResourceKind, Slot, Source};

/// How many binding points each set is given.
const POINTS_PER_SET: u32 = 16;
/// The last two uniform buffers of set 0 are kept for these.
const PUSH_CONSTANTS: u32 = POINTS_PER_SET - 1;
const DRAW_BASES: u32 = POINTS_PER_SET - 2;

/// A binding point from the set and the binding alone, if that is one which devices have.
pub fn program_wide_slot(resource: &Resource) -> Option<Slot> {
    let points = match class(resource.kind) {
        Class::Image => 8,
        Class::Storage => 2 * POINTS_PER_SET,
        _ => 4 * POINTS_PER_SET,
    };
    let index = match resource.source {
        None if resource.kind == ResourceKind::DrawBases => DRAW_BASES,
        Some(Source::PushConstants) => PUSH_CONSTANTS,
        Some(Source::Binding { set: 0, binding }) => binding,
        Some(Source::Binding { set, binding }) if binding < POINTS_PER_SET && set < points / POINTS_PER_SET => {
            set * POINTS_PER_SET + binding
        }
        _ => return None,
    };
    Some(Slot { group: 0, index })
}

/// Warns of a resource whose binding point another stage, translated apart, may give to something else.
pub fn warn_of_unsettled_bindings(
    shader: &Shader,
    glsl: &Glsl,
    resources: &[(GlobalId, Resource)],
    context: &mut Context,
) {
    if !context.program.is_alone() || glsl.links_by_name() || glsl.stage == ExecutionModel::GLCompute {
        return;
    }
    let is_unsettled = |resource: &Resource| {
        let end = if class(resource.kind) == Class::Buffer { DRAW_BASES } else { POINTS_PER_SET };
        let is_outside_its_set = matches!(resource.source, Some(Source::Binding { set: 0, binding }) if binding >= end);
        let is_moved = context.options.remap.iter().any(|(source, _)| Some(*source) == resource.source);
        !is_moved && (resource.slot != program_wide_slot(resource) || resource.count != Some(1) || is_outside_its_set)
    };
    if let Some((global, _)) =
        resources.iter().find(|(global, resource)| shader.globals[*global].used && is_unsettled(resource))
    {
        let what = "shares binding points between stages, and another may take this one; translate the stages together";
        context.warnings.add(what, shader.globals[*global].origin);
    }
}

/// The short name of a stage.
fn stage_name(stage: ExecutionModel) -> &'static str {
    match stage {
        ExecutionModel::Vertex => "vertex",
        ExecutionModel::TessellationControl => "control",
        ExecutionModel::TessellationEvaluation => "evaluation",
        ExecutionModel::Geometry => "geometry",
        _ => "fragment",
    }
}

/// Each stage may declare its own range of the push constants, so its block gets a name of its own, and an instance.
pub fn name_push_constants(shader: &mut Shader) {
    let push = shader.globals.handles().find(|&global| shader.space(global) == Some(Space::PushConstant));
    if let Some(global) = push
        && shader.entry.stage != ExecutionModel::GLCompute
    {
        name_block_after_stage(shader, global);
    }
}

/// Renames each resource whose name an earlier stage has given to another binding. A block is always renamed, since
/// stages may also declare different parts of it.
pub fn separate_names(shader: &mut Shader, program: &mut Program) {
    let stage = shader.entry.stage;
    for global in shader.globals.handles() {
        let Some(binding) = shader.globals[global].binding else { continue };
        let block = shader.pointee_type(shader.resource_type(global)).map(|(_, ty)| &shader.types[ty]);
        let mut names: Vec<_> = shader.globals[global].name.iter().cloned().collect();
        if let Some(Type::Struct { name, members }) = block {
            names = vec![name.clone().unwrap_or_default()];
            if shader.globals[global].name.is_none() {
                names.extend(members.iter().filter_map(|member| member.name.clone()));
            }
        }
        let is_block = block.is_some();
        let clashes = |name| program.names.get(name).is_some_and(|it| it.0 != stage && (is_block || it.1 != binding));
        if !names.iter().any(clashes) {
            program.names.extend(names.into_iter().map(|name| (name, (stage, binding))));
        } else if is_block {
            name_block_after_stage(shader, global);
        } else {
            shader.globals[global].name = Some(format!("{}_{}", names[0], stage_name(stage)));
        }
    }
}

fn name_block_after_stage(shader: &mut Shader, global: GlobalId) {
    shader.globals[global].name = shader.globals[global].name.take().or_else(|| resources::type_name(shader, global));
    let Some((_, ty)) = shader.pointee_type(shader.resource_type(global)) else { return };
    let Type::Struct { name, members } = shader.types[ty].clone() else { return };
    let name = format!("{}_{}", name.as_deref().unwrap_or("Block"), stage_name(shader.entry.stage));
    set_block_type(shader, global, Type::Struct { name: Some(name), members });
    retype(shader, [global]);
}

/// Where varyings have no locations or components, gives each location one variable that is named after it.
pub fn link_varyings(shader: &mut Shader, glsl: &Glsl, program: &mut Program) -> Result {
    if glsl.links_by_name() || glsl.is_es() && matches!(glsl.stage, ExecutionModel::Vertex | ExecutionModel::Fragment) {
        varyings::flatten(shader, !glsl.links_by_name() && program.is_alone())?;
        linking::match_varyings(shader, program);
    }
    let between = if glsl.stage == ExecutionModel::Vertex { Space::Output } else { Space::Input };
    for global in shader.globals.handles() {
        if let Some(location) = shader.globals[global].decorations.value(Decoration::Location)
            && shader.space(global) == Some(between)
            && glsl.links_by_name()
        {
            shader.globals[global].name = Some(format!("varying_{location}"));
        }
    }
    Ok(())
}

/// OpenGL can only end an invocation, not make it a helper. That matters if a derivative may follow.
pub fn warn_of_lost_helpers(shader: &Shader, warnings: &mut Warnings) {
    use GraphicsOp::*;
    let Some((function, demote)) = shader.insts_where(|op| matches!(op, Op::Graphics(Demote))).next() else { return };
    let has_loop = function.live_insts().any(|inst| matches!(function.insts[inst].op, Op::Loop { .. }));
    let is_followed = shader.insts().any(|(other, inst)| {
        let needs_helpers = match &inst.op {
            Op::Graphics(op) => matches!(
                op,
                DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse | FwidthCoarse
            ),
            Op::Image(image) => image.has_implicit_level(),
            _ => false,
        };
        needs_helpers
            && (has_loop || !std::ptr::eq(function, other) || inst.origin.instruction > demote.origin.instruction)
    });
    if is_followed {
        warnings.add("leaves derivatives undefined after this invocation is discarded", demote.origin);
    }
}

/// ES leaves it to the device whether a derivative is fine or coarse. Either will do for a coarse one.
pub fn use_plain_derivatives(shader: &mut Shader, warnings: &mut Warnings) {
    use GraphicsOp::*;
    let mut fine = None;
    shader.rewrite_where(
        |_, inst| matches!(inst.op, Op::Graphics(_)),
        |editor, id, inst| {
            let plain = match inst.op {
                Op::Graphics(DPdxFine | DPdxCoarse) => DPdx,
                Op::Graphics(DPdyFine | DPdyCoarse) => DPdy,
                Op::Graphics(FwidthFine | FwidthCoarse) => Fwidth,
                _ => return Edit::Keep,
            };
            if matches!(inst.op, Op::Graphics(DPdxFine | DPdyFine | FwidthFine)) {
                fine.get_or_insert(inst.origin);
            }
            editor.function.insts[id].op = Op::Graphics(plain);
            Edit::Keep
        },
    );
    if let Some(origin) = fine {
        warnings.add("may compute this derivative once for each quad", origin);
    }
}
