//! The passes that several targets share. Each file states its contract.
//!
//! No pass asks which target it serves: what differs is an argument. Each takes a valid shader and leaves one, which
//! [`Passes`] checks in debug builds.

pub mod atomics;
pub mod barriers;
mod bitcasts;
pub mod built_ins;
mod calls;
mod choices;
pub mod composites;
pub mod conditionals;
pub mod constants;
pub mod constructors;
pub mod descriptors;
pub mod drawing;
pub mod fall_through;
pub mod float_controls;
pub mod globals;
pub mod idioms;
pub mod images;
pub mod initializers;
pub mod interface;
pub mod linking;
pub mod loops;
mod matrices;
pub mod memory;
pub mod nans;
pub mod operations;
mod parameters;
pub mod polyfills;
pub mod rays;
pub mod residency;
pub mod resources;
pub mod samplers;
pub mod signedness;
pub mod slots;
pub mod stores;
pub mod subgroups;
mod swizzles;
mod temporaries;
pub mod uniformity;
mod variables;
pub mod varyings;
pub mod volatile;
pub mod wrapping;

#[cfg(test)]
mod tests;

use spirkit_ir::effects::Summaries;
use spirkit_ir::transform::{dead_code, exits, guards, results, wrappers};
use spirkit_ir::{Editor, Shader};
use spirkit_spirv::BuiltIn;

use self::conditionals::Choice;
use self::constructors::ScalarOperands;
use crate::Options;
use crate::refusal::{Result, Warnings};
use crate::target::Context;

/// What a pass gives: nothing, or a result if it may refuse.
pub trait Outcome {
    fn into_result(self) -> Result;
}

impl Outcome for () {
    fn into_result(self) -> Result {
        Ok(())
    }
}

impl Outcome for Result {
    fn into_result(self) -> Result {
        self
    }
}

pub trait Passes {
    /// Runs a pass. A debug build panics, at the caller's line, if the pass leaves an invalid shader.
    fn pass<T: Outcome>(&mut self, pass: impl FnOnce(&mut Shader) -> T) -> Result;

    /// The same, for a pass on each function.
    fn pass_each<T: Outcome>(&mut self, pass: impl FnMut(&mut Editor) -> T) -> Result;
}

impl Passes for Shader {
    #[track_caller]
    fn pass<T: Outcome>(&mut self, pass: impl FnOnce(&mut Shader) -> T) -> Result {
        let functions = self.functions.len();
        pass(self).into_result()?;
        if self.functions.len() != functions {
            self.order_functions();
        }
        // Lowering may take a shader past the limits on size, which bind only what is read.
        if cfg!(debug_assertions)
            && let Err(error) = spirkit_ir::verify(self)
            && error.code.as_deref() != Some(spirkit_ir::UNSUPPORTED)
        {
            panic!("a pass left an invalid shader: {}", error.message);
        }
        Ok(())
    }

    #[track_caller]
    fn pass_each<T: Outcome>(&mut self, mut pass: impl FnMut(&mut Editor) -> T) -> Result {
        self.pass(|shader| shader.try_edit_each(|editor| pass(editor).into_result()))
    }
}

/// How every target starts: resolves pointers, and undoes what the module's compiler did to its source.
pub fn simplify(shader: &mut Shader, options: &Options) -> Result {
    shader.pass(calls::run)?;
    shader.pass(|shader| images::give_formats(shader, options))?;
    shader.pass(constants::add_functions)?;
    shader.pass(dead_code::run)?;
    shader.pass(parameters::run)?;
    shader.pass_each(temporaries::run)?;
    shader.pass_each(idioms::run)?;
    shader.pass(dead_code::run)?;
    shader.pass_each(temporaries::remove_unread)?;
    shader.pass_each(choices::run)?;
    shader.pass_each(wrappers::run)?;
    shader.pass(dead_code::run)
}

/// How the targets go on whose entry points take their inputs as arguments, and which keep samplers apart from textures.
pub fn separate_resources(
    shader: &mut Shader,
    context: &mut Context,
    has_built_in: impl Fn(BuiltIn) -> bool,
) -> Result {
    let warnings = &mut context.warnings;
    shader.pass(|shader| resources::select(shader, false))?;
    shader.pass(resources::name_blocks)?;
    shader.pass(interface::run)?;
    leave_vulkan(shader, warnings)?;
    shader.pass(|shader| built_ins::compute_missing(shader, has_built_in, warnings))?;
    shader.pass(samplers::split)
}

/// Replaces what only Vulkan has.
pub fn leave_vulkan(shader: &mut Shader, warnings: &mut Warnings) -> Result {
    float_controls::run(shader, warnings)?;
    shader.pass(|shader| resources::fix_lengths(shader, warnings))?;
    shader.pass(|shader| constants::share_workgroup_size(shader, warnings))?;
    shader.pass(|shader| operations::drop_prints(shader, warnings))?;
    shader.pass(drawing::read_attachments_as_textures)?;
    shader.pass_each(atomics::add_fences)
}

/// Gives each input and output a place of its own, as the program's other stages expect it.
pub fn flatten_interface(shader: &mut Shader, context: &mut Context) -> Result {
    shader.pass(|shader| drawing::adjust_position(shader, context.options, context.program))?;
    shader.pass(|shader| varyings::flatten(shader, false))?;
    shader.pass(|shader| linking::match_varyings(shader, context.program))?;
    shader.pass(varyings::narrow_sample_masks)?;
    shader.pass_each(drawing::return_after_discards)
}

/// Gives control flow the forms of source text.
pub fn structure(shader: &mut Shader, choice: Choice) -> Result {
    shader.pass(dead_code::run)?;
    shader.pass_each(guards::run)?;
    shader.pass_each(results::run)?;
    let summaries = Summaries::new(shader);
    shader.pass_each(|editor| variables::run(editor, &summaries, choice))?;
    shader.pass_each(exits::run)
}

/// What a target's expressions can say in short.
#[derive(Clone, Copy)]
pub struct Shorthands {
    /// Whether several components can be assigned at once.
    pub has_swizzled_stores: bool,
    /// Whether a matrix converts to a smaller one.
    pub has_matrix_corners: bool,
    /// Whether an expression's precision is that of its operands, so that those must stay as they are.
    pub has_mixed_precisions: bool,
    pub scalar_operands: ScalarOperands,
}

impl Shorthands {
    /// What HLSL and MSL share.
    pub const USUAL: Self = Self {
        has_swizzled_stores: true,
        has_matrix_corners: false,
        has_mixed_precisions: false,
        scalar_operands: constructors::arithmetic_operands,
    };
}

/// How every target ends: writes in short what the passes and the module's compiler have spelt out.
pub fn shorten(shader: &mut Shader, target: Shorthands) -> Result {
    shader.pass_each(|editor| stores::join_components(editor, target.has_swizzled_stores))?;
    if !target.has_mixed_precisions {
        shader.pass_each(|editor| matrices::recover(editor, target.has_matrix_corners))?;
        shader.pass_each(swizzles::fold)?;
    }
    shader.pass_each(|editor| constructors::narrow_splats(editor, target.scalar_operands))
}
