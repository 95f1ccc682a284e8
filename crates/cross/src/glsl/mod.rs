//! GLSL, for Vulkan, desktop OpenGL and OpenGL ES.

mod blocks;
mod built_ins;
mod capabilities;
mod cooperative;
mod globals;
mod images;
mod modes;
mod opengl;
mod operations;
mod precision;
mod print;
mod stages;
mod synchronization;
mod transform_feedback;
mod vocabulary;

use spirkit_ir::Shader;
use spirkit_spirv::ExecutionModel;

use self::capabilities::{Glsl, Version};
pub use self::stages::check_carried;
use crate::Translation;
use crate::passes::conditionals::Choice;
use crate::passes::*;
use crate::refusal::Result;
use crate::target::{self, Context};

pub fn translate(shader: &mut Shader, context: &mut Context) -> Result<Translation> {
    let mut glsl = Glsl::new(shader, context);
    let is_opengl = glsl.version != Version::Vulkan;
    glsl.check_stage()?;
    check_carried(shader)?;
    stages::move_tessellation_modes(shader, context.program, &mut context.warnings)?;

    simplify(shader, context.options)?;
    shader.pass(|shader| resources::select(shader, !is_opengl))?;
    shader.pass(interface::run)?;
    shader.pass(|shader| initializers::run(shader, capabilities::INITIALIZERS))?;
    if is_opengl {
        leave_vulkan(shader, &mut context.warnings)?;
        opengl::warn_of_lost_helpers(shader, &mut context.warnings);
        shader.pass_each(|editor| descriptors::branch_on_indices(editor, |ty| glsl.needs_constant_index(ty)))?;
    }
    if glsl.is_es() {
        shader.pass(crate::passes::images::widen_lines)?;
        shader.pass(|shader| opengl::use_plain_derivatives(shader, &mut context.warnings))?;
    }

    shader.pass_each(|editor| stores::join_copies(editor, false))?;
    shader.pass_each(stores::split_shuffles)?;
    shader.pass_each(constructors::gather)?;
    shader.pass_each(composites::fill_in_parts)?;
    shader.pass_each(composites::run)?;
    shader.pass(blocks::name_after_tint)?;
    shader.pass(|shader| memory::run(shader, &glsl.memory_model()))?;
    shader.pass(|shader| drawing::adjust_position(shader, context.options, context.program))?;
    if is_opengl {
        shader.pass(|shader| opengl::link_varyings(shader, &glsl, context.program))?;
        shader.pass(opengl::name_push_constants)?;
        let Context { options, provenances, warnings, .. } = context;
        shader.pass(|shader| drawing::supply_bases(shader, glsl.bases(), options.draw_bases, provenances, warnings))?;
        shader.pass(|shader| samplers::combine(shader, provenances))?;
        shader.pass(|shader| opengl::separate_names(shader, context.program))?;
    }
    if glsl.stage == ExecutionModel::TessellationControl {
        shader.pass_each(stages::index_own_vertex)?;
    }
    shader.pass(stages::number_payloads)?;
    // In OpenGL, the members of blocks with no name must differ throughout the program.
    if !is_opengl || glsl.stage == ExecutionModel::GLCompute {
        shader.pass(blocks::name_lone_members)?;
    }
    shader.pass(blocks::mark_anonymous)?;
    shader.pass(|shader| crate::passes::images::declare(shader, &glsl.image_declarations()))?;
    shader.pass_each(|editor| fall_through::run(editor, true))?;
    if glsl.is_es() || glsl.links_by_name() {
        shader.pass_each(residency::assume_resident)?;
    }
    shader.pass_each(|editor| residency::run(editor, &glsl))?;
    shader.pass_each(|editor| crate::passes::operations::run(editor, &glsl))?;
    shader.pass_each(|editor| signedness::run(editor, &glsl))?;
    let has_mixed_precisions = glsl.has_precisions() && precision::is_in_use(shader, &glsl.relaxed_members);
    if has_mixed_precisions {
        shader.pass_each(|editor| precision::protect_full_precision(editor, &glsl.relaxed_members))?;
        glsl.relaxed_results = precision::relaxed_results(shader);
    }

    structure(shader, Choice::Lazy)?;
    shorten(shader, Shorthands { has_mixed_precisions, ..capabilities::SHORTHANDS })?;

    let resources = context.place_resources(shader, &glsl, &glsl.numbering())?;
    if is_opengl {
        opengl::warn_of_unsettled_bindings(shader, &glsl, &resources, context);
    }
    target::print(shader, &glsl, resources)
}
