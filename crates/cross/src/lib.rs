//! Translates a SPIR-V entry point to GLSL, HLSL, MSL or WGSL.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! Each target is a folder with its capabilities, its list of passes and its printer. The list takes the shader IR
//! through shared [`passes`] and some of the target's own, until it holds only what the target can say. Each function
//! then becomes a [`tree`] of statements, which [`print`] writes in the target's dialect. What cannot be written is
//! refused, with the instruction.

#![allow(rustdoc::private_intra_doc_links)]

mod emit;
mod glsl;
mod hlsl;
mod msl;
mod options;
mod passes;
mod print;
mod refusal;
mod report;
mod spelling;
mod target;
mod tree;
mod wgsl;

use std::collections::BTreeMap;

use spirkit_ir::{LiftOptions, Origin, Shader, Specialization};
use spirkit_spirv::{Diagnostic, ExecutionModel, InstIndex, Module};

pub use self::options::{Language, Options, Profile, Slot, Source};
pub use self::passes::images::image_format;
use self::passes::linking::Program;
use self::refusal::Result;
pub use self::report::{Constant, Resource, ResourceKind, SetBy, Translation, check_moves};
use self::target::Context;

/// Translates one entry point of a module.
///
/// An error with the code `unsupported` means that the module may be valid, but cannot be written in the target.
pub fn translate(module: &Module, options: &Options) -> Result<Translation, Diagnostic> {
    let mut shader = lift(module, options)?;
    let mut program = Program::new(vec![shader.entry.stage]);
    translate_stage(module, &mut shader, options, &mut program)
}

/// Translates the stages of one program, so that their bindings and varyings agree. Each has its own options.
///
/// An error comes with the position of its stage.
pub fn translate_together(stages: &[(&Module, &Options)]) -> Result<Vec<Translation>, (usize, Box<Diagnostic>)> {
    let mut shaders: Vec<(usize, Shader)> = Vec::new();
    for (at, (module, options)) in stages.iter().enumerate() {
        let shader = lift(module, options).map_err(|error| (at, Box::new(error)))?;
        let stage = shader.entry.stage;
        if shaders.iter().any(|(_, other)| other.entry.stage == stage) {
            return Err((at, Box::new(Diagnostic::error(format!("the program already has a {stage} shader")))));
        }
        shaders.push((at, shader));
    }
    shaders.sort_by_key(|(_, shader)| (shader.entry.stage != ExecutionModel::Fragment, shader.entry.stage.0));
    let mut program = Program::new(shaders.iter().map(|(_, shader)| shader.entry.stage).collect());
    let mut translations = BTreeMap::new();
    for (at, mut shader) in shaders {
        let (module, options) = stages[at];
        let translation = translate_stage(module, &mut shader, options, &mut program);
        translations.insert(at, translation.map_err(|error| (at, Box::new(error)))?);
    }
    Ok(translations.into_values().collect())
}

/// Says why, if the options fix a specialisation constant that none of a program's stages has.
pub fn check_constants(stages: &[(&Module, &Options)]) -> Result<(), String> {
    let known: Vec<_> = stages.iter().flat_map(|stage| spirkit_ir::spec_constants(stage.0)).map(|it| it.id).collect();
    let mut fixed = stages.iter().flat_map(|(_, options)| options.specialization.iter().flatten());
    match fixed.find(|(id, _)| !known.contains(id)) {
        Some((id, _)) => Err(format!("there is no specialisation constant with the id {id}")),
        None => Ok(()),
    }
}

fn lift(module: &Module, options: &Options) -> Result<Shader, Diagnostic> {
    options.check().map_err(Diagnostic::error)?;
    let specialization = options.specialization.clone().map_or(Specialization::Keep, Specialization::Fold);
    let mut lift = LiftOptions { entry: options.entry.clone(), specialization, ..LiftOptions::default() };
    let error = match spirkit_ir::lift(module, &lift) {
        Err(error) if error.code.as_deref() == Some(spirkit_ir::UNSUPPORTED) => error,
        outcome => return outcome,
    };
    // Targets have some of what the IR only carries. Of the rest, the lifter's refusal says more, unless it was the stage's.
    lift.carry_unknown = true;
    let shader = spirkit_ir::lift(module, &lift)?;
    let is_written = match options.language {
        Language::Glsl => glsl::check_carried(&shader).is_ok(),
        _ => passes::rays::carries_only_queries(&shader),
    };
    if is_written || target::check_usual_stage(&shader).is_err() { Ok(shader) } else { Err(error) }
}

fn translate_stage(
    module: &Module,
    shader: &mut Shader,
    options: &Options,
    program: &mut Program,
) -> Result<Translation, Diagnostic> {
    let mut context = Context::new(Some(module), options, program);
    let outcome = write(shader, &mut context);

    // What comes from no instruction is about the entry point.
    let entry = module.entry_points().find(|inst| inst.string(2) == shader.entry.name).map(|inst| inst.index());
    let located = |diagnostic: Diagnostic, origin: Origin| {
        diagnostic.at(if origin.instruction > 0 { Some(InstIndex(origin.instruction)) } else { entry })
    };
    let mut translation = outcome.map_err(|refusal| {
        let message = format!("spirkit does not write {} in {}", refusal.what, options.target());
        let error = located(Diagnostic::error(message).with_code(spirkit_ir::UNSUPPORTED), refusal.origin);
        refusal.help.into_iter().fold(error, Diagnostic::with_help)
    })?;
    for warning in context.warnings.0 {
        let diagnostic = Diagnostic::warning(format!("{} {}", options.target(), warning.what)).with_code("inexact");
        translation.warnings.push(located(diagnostic, warning.origin));
    }
    Ok(translation)
}

fn write(shader: &mut Shader, context: &mut Context) -> Result<Translation> {
    let target = match context.options.language {
        Language::Glsl => glsl::translate,
        Language::Hlsl => hlsl::translate,
        Language::Msl => msl::translate,
        Language::Wgsl => wgsl::translate,
    };
    spirkit_ir::with_stack(shader.nesting(), || target(shader, context))
}
