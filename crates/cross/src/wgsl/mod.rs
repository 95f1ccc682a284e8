//! WGSL, as both Tint and naga read it.

mod capabilities;
mod globals;
mod images;
mod memory;
mod operations;
mod print;
mod runtime_values;
mod uniform_loads;
mod vocabulary;

use spirkit_ir::{Scope, Shader};
use spirkit_spirv::ExecutionModel;

use self::capabilities::Wgsl;
use crate::Translation;
use crate::passes::conditionals::Choice;
use crate::passes::uniformity::Varying;
use crate::passes::volatile::Volatile;
use crate::passes::{self as shared, *};
use crate::refusal::Result;
use crate::target::{self, Context};

pub fn translate(shader: &mut Shader, context: &mut Context) -> Result<Translation> {
    let wgsl = Wgsl::new(shader, context.options);
    target::check_usual_stage(shader)?;

    simplify(shader, context.options)?;
    shader.pass_each(|editor| descriptors::branch_on_indices(editor, |_| true))?;
    shader.pass_each(residency::assume_resident)?;
    separate_resources(shader, context, capabilities::has_built_in)?;
    operations::warn_of_contraction(shader, &mut context.warnings);
    shader.pass(|shader| initializers::run(shader, capabilities::INITIALIZERS))?;
    if wgsl.stage == ExecutionModel::Vertex {
        shader.pass(memory::forbid_writes)?;
    }
    shader.pass(|shader| shared::images::declare(shader, &capabilities::IMAGES))?;
    shader.pass(|shader| barriers::run(shader, Scope::Workgroup, &mut context.warnings))?;

    shader.pass_each(|editor| stores::join_copies(editor, false))?;
    shader.pass_each(constructors::gather)?;
    shader.pass_each(composites::run)?;
    shader.pass_each(|editor| volatile::run(editor, Volatile::Atomic))?;
    shader.pass(|shader| shared::memory::run(shader, &capabilities::MEMORY))?;
    shader.pass(|shader| drawing::fix_point_size(shader, &mut context.warnings))?;
    flatten_interface(shader, context)?;
    if wgsl.stage == ExecutionModel::Vertex {
        shader.pass(varyings::ensure_position)?;
    }
    let Context { options, provenances, warnings, .. } = context;
    shader
        .pass(|shader| drawing::supply_bases(shader, capabilities::BASES, options.draw_bases, provenances, warnings))?;
    shader.pass_each(|editor| fall_through::run(editor, false))?;
    shader.pass_each(|editor| shared::operations::run(editor, &wgsl))?;
    shader.pass(shared::globals::copy_for_callees)?;
    shader.pass_each(|editor| signedness::run(editor, &wgsl))?;
    shader.pass_each(runtime_values::compute_non_finite)?;
    shader.pass_each(runtime_values::hide_constants)?;
    shader.pass(uniform_loads::run)?;
    shader.pass_each(loops::add_exits)?;

    structure(shader, Choice::Select)?;
    let scalar_operands = capabilities::scalar_operands;
    shorten(shader, Shorthands { has_swizzled_stores: false, scalar_operands, ..Shorthands::USUAL })?;

    let resources = context.place_resources(shader, &wgsl, &wgsl.numbering())?;
    if !wgsl.is_for_naga() {
        let help = "browsers reject it; let every invocation reach it, or choose the profile `naga` for wgpu alone";
        uniformity::check(shader, Varying::Memory, help)?;
    }
    target::print(shader, &wgsl, resources)
}
