//! The Metal Shading Language.

mod capabilities;
mod globals;
mod images;
mod interface;
mod memory;
mod operations;
mod print;
mod vocabulary;

use spirkit_ir::{Scope, Shader};

use self::capabilities::Msl;
use crate::Translation;
use crate::passes::conditionals::Choice;
use crate::passes::volatile::Volatile;
use crate::passes::{self as shared, *};
use crate::refusal::Result;
use crate::target::{self, Context};

pub fn translate(shader: &mut Shader, context: &mut Context) -> Result<Translation> {
    target::check_usual_stage(shader)?;

    simplify(shader, context.options)?;
    shader.pass(|shader| resources::select(shader, false))?;
    shader.pass(resources::name_blocks)?;
    shader.pass(|shader| resources::fix_lengths(shader, &mut context.warnings))?;
    shader.pass(|shader| constants::share_workgroup_size(shader, &mut context.warnings))?;
    float_controls::run(shader, &mut context.warnings)?;
    shader.pass(shared::interface::run)?;
    shader.pass(|shader| subgroups::compute_built_ins(shader, capabilities::has_built_in, &mut context.warnings))?;
    shader.pass(|shader| initializers::run(shader, capabilities::INITIALIZERS))?;
    shader.pass(drawing::read_attachments_as_textures)?;
    shader.pass(samplers::split)?;
    shader.pass(|shader| barriers::run(shader, Scope::Workgroup, &mut context.warnings))?;
    shader.pass_each(atomics::add_fences)?;
    let msl = Msl::new(shader);
    shader.pass(|shader| shared::images::declare(shader, &msl.image_declarations()))?;

    shader.pass_each(|editor| stores::join_copies(editor, true))?;
    shader.pass_each(stores::split_shuffles)?;
    shader.pass_each(constructors::gather)?;
    shader.pass_each(composites::run)?;
    shader.pass_each(|editor| volatile::run(editor, Volatile::Qualifier))?;
    shader.pass(|shader| shared::memory::run(shader, &msl.memory_model()))?;
    shader.pass(|shader| drawing::adjust_position(shader, context.options, context.program))?;
    shader.pass(|shader| varyings::flatten(shader, false))?;
    shader.pass(|shader| linking::match_varyings(shader, context.program))?;
    shader.pass(varyings::narrow_sample_masks)?;
    shader.pass(interface::adapt_built_ins)?;
    shader.pass_each(drawing::return_after_discards)?;
    shader.pass_each(|editor| fall_through::run(editor, true))?;
    shader.pass_each(|editor| shared::operations::run(editor, &msl))?;
    shader.pass_each(wrapping::run)?;
    shader.pass_each(|editor| signedness::run(editor, &msl))?;
    shader.pass_each(|editor| shared::operations::narrow_results(editor, |editor, inst| msl.widens(editor, inst)))?;

    structure(shader, Choice::Lazy)?;
    shader.pass_each(stores::join_components)?;
    shader.pass_each(|editor| constructors::narrow_splats(editor, constructors::arithmetic_operands))?;

    shader.pass(|shader| memory::add_buffer_sizes(shader, &mut context.provenances))?;
    let resources = context.place_resources(shader, &msl, &capabilities::NUMBERING)?;
    shader.pass(|shader| memory::read_buffer_sizes(shader, &resources))?;
    target::print(shader, &msl, resources)
}
