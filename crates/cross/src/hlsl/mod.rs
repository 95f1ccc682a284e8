//! HLSL, for DXC, FXC and glslang. Storage buffers are byte-address buffers, and a matrix has the module's columns as
//! its rows.

mod capabilities;
mod doubles;
mod fxc;
mod globals;
mod images;
mod interface;
mod memory;
mod operations;
mod print;
mod rays;
mod vocabulary;

use spirkit_ir::transform::exits;
use spirkit_ir::{Scope, Shader};

use self::capabilities::Hlsl;
use crate::Translation;
use crate::passes::conditionals::Choice;
use crate::passes::uniformity::Varying;
use crate::passes::volatile::Volatile;
use crate::passes::{self as shared, *};
use crate::refusal::Result;
use crate::target::{self, Context};

pub fn translate(shader: &mut Shader, context: &mut Context) -> Result<Translation> {
    let hlsl = Hlsl::new(shader, context.options);
    target::check_usual_stage(shader)?;
    capabilities::check_workgroup_size(shader)?;

    simplify(shader, context.options)?;
    if hlsl.is_fxc() {
        shader.pass_each(|editor| descriptors::branch_on_indices(editor, |_| true))?;
    }
    separate_resources(shader, context, |built_in| hlsl.has_built_in(built_in))?;
    shader.pass_each(|editor| initializers::zero_unwritten(editor, hlsl.is_fixed))?;
    shader.pass(|shader| initializers::run(shader, capabilities::INITIALIZERS))?;
    shader.pass(|shader| shared::images::declare(shader, &capabilities::IMAGES))?;
    shader.pass(|shader| barriers::run(shader, Scope::Device, &mut context.warnings))?;
    shader.pass_each(nans::protect)?;
    if hlsl.has_addresses {
        memory::warn_of_plain_addresses(shader, &mut context.warnings);
    }

    shader.pass_each(|editor| stores::join_copies(editor, false))?;
    shader.pass_each(stores::split_shuffles)?;
    shader.pass_each(constructors::gather)?;
    shader.pass_each(composites::fill_in_parts)?;
    shader.pass_each(composites::run)?;
    shader.pass_each(|editor| volatile::run(editor, Volatile::Atomic))?;
    shader.pass(|shader| shared::memory::run(shader, &hlsl.memory_model()))?;
    shader.pass(|shader| drawing::fix_point_size(shader, &mut context.warnings))?;
    flatten_interface(shader, context)?;
    varyings::check_distances(shader)?;
    shader.pass(interface::adapt_built_ins)?;
    let Context { options, provenances, warnings, .. } = context;
    shader.pass(|shader| drawing::supply_bases(shader, hlsl.bases(), options.draw_bases, provenances, warnings))?;
    shader.pass(|shader| interface::pass_workgroup_count(shader, provenances))?;
    if hlsl.is_fxc() {
        shader.pass(fxc::exchange_contested_stores)?;
    }
    shader.pass_each(|editor| fall_through::run(editor, false))?;
    shader.pass_each(|editor| residency::run(editor, &hlsl))?;
    shader.pass_each(|editor| shared::operations::run(editor, &hlsl))?;
    shader.pass(shared::globals::copy_for_callees)?;
    shader.pass_each(if hlsl.is_fxc() { fxc::address_stores } else { wrapping::run })?;
    shader.pass_each(|editor| signedness::run(editor, &hlsl))?;
    shader.pass_each(|editor| shared::operations::narrow_results(editor, |editor, inst| hlsl.widens(editor, inst)))?;

    structure(shader, Choice::Eager)?;
    if hlsl.is_fxc() {
        shader.pass_each(exits::leave_switches_first)?;
    }
    if !hlsl.is_portable {
        shader.pass_each(loops::refuse_endless)?;
    }
    shorten(shader, Shorthands { has_matrix_corners: true, ..Shorthands::USUAL })?;

    let resources = context.place_resources(shader, &hlsl, &hlsl.numbering(shader))?;
    if hlsl.is_fxc() && shader.entry.workgroup_size != [1; 3] {
        uniformity::check(shader, Varying::Inputs, "FXC rejects it; let every invocation reach it, or choose `sm60`")?;
    }
    target::print(shader, &hlsl, resources)
}
