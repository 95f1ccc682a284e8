//! The Metal Shading Language.

mod capabilities;
mod globals;
mod images;
mod interface;
mod memory;
mod operations;
mod print;
mod rays;
mod resources;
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
    separate_resources(shader, context, capabilities::has_built_in)?;
    shader.pass(|shader| initializers::run(shader, capabilities::INITIALIZERS))?;
    shader.pass(|shader| barriers::run(shader, Scope::Workgroup, &mut context.warnings))?;
    let msl = Msl::new(shader, context.options);
    msl.warn_of_fast_mathematics(shader, &mut context.warnings);
    shader.pass(|shader| msl.choose_tables(shader))?;
    shader.pass(|shader| shared::images::declare(shader, &msl.image_declarations()))?;

    shader.pass_each(|editor| stores::join_copies(editor, true))?;
    shader.pass_each(stores::split_shuffles)?;
    shader.pass_each(constructors::gather)?;
    shader.pass_each(composites::run)?;
    shader.pass_each(|editor| volatile::run(editor, Volatile::Qualifier))?;
    shader.pass(|shader| shared::memory::run(shader, &msl.memory_model()))?;
    flatten_interface(shader, context)?;
    varyings::check_distances(shader)?;
    shader.pass(interface::adapt_built_ins)?;
    shader.pass_each(|editor| fall_through::run(editor, true))?;
    shader.pass_each(|editor| residency::run(editor, &msl))?;
    shader.pass_each(|editor| shared::operations::run(editor, &msl))?;
    shader.pass_each(wrapping::run)?;
    shader.pass_each(|editor| signedness::run(editor, &msl))?;
    shader.pass_each(|editor| shared::operations::narrow_results(editor, |editor, inst| msl.widens(editor, inst)))?;

    structure(shader, Choice::Lazy)?;
    shorten(shader, Shorthands::USUAL)?;

    shader.pass(|shader| memory::add_buffer_sizes(shader, &mut context.provenances))?;
    let mut resources = context.place_resources(shader, &msl, &msl.numbering())?;
    shader.pass(|shader| memory::read_buffer_sizes(&msl, shader, &mut resources))?;
    target::print(shader, &msl, resources)
}
