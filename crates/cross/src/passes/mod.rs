//! The passes that bring a shader to a form which its target can say directly. Each file states its contract.

mod atomics;
mod barriers;
mod bitcasts;
mod calls;
mod choices;
mod composites;
mod conditionals;
mod constants;
mod constructors;
mod dead_code;
pub mod descriptor_lengths;
mod exits;
mod fall_through;
pub mod float_controls;
mod guards;
mod initializers;
mod interface;
pub mod memory;
mod operations;
mod parameters;
mod polyfills;
mod resources;
mod results;
pub mod runtime_values;
mod signedness;
mod stores;
mod subgroups;
mod temporaries;
mod uniform_loads;
mod variables;
mod wrappers;

#[cfg(test)]
mod tests;

pub use resources::Unused;

use crate::Language;
use crate::edit::each_function;
use crate::effects::Summaries;
use crate::program::{Program, Result};

pub fn run(program: &mut Program, unused: Unused) -> Result<()> {
    simplify(program)?;
    declare(program, unused)?;
    lower(program)?;
    shape(program)
}

/// Resolves pointers, and undoes what the module's compiler did to its source.
fn simplify(program: &mut Program) -> Result<()> {
    calls::run(program)?;
    constants::run(program);
    dead_code::run(program)?;
    parameters::run(program)?;
    each_function(program, temporaries::run)?;
    each_function(program, choices::run)?;
    each_function(program, wrappers::run)
}

/// Decides what the globals are.
fn declare(program: &mut Program, unused: Unused) -> Result<()> {
    resources::run(program, unused)?;
    float_controls::run(program)?;
    interface::run(program)?;
    subgroups::compute_built_ins(program);
    initializers::run(program)
}

/// Replaces what the target lacks.
fn lower(program: &mut Program) -> Result<()> {
    barriers::run(program)?;
    each_function(program, stores::join_copies)?;
    each_function(program, constructors::gather)?;
    each_function(program, composites::run)?;
    memory::run(program)?;
    each_function(program, atomics::run)?;
    each_function(program, fall_through::run)?;
    // Twice, since what stands in for one operation may use another that the target lacks.
    each_function(program, operations::run)?;
    each_function(program, operations::run)?;
    each_function(program, signedness::run)?;
    if program.options.language == Language::Wgsl {
        each_function(program, runtime_values::run)?;
        uniform_loads::run(program)?;
    }
    dead_code::run(program)
}

/// Gives control flow and assignments the forms of source text.
fn shape(program: &mut Program) -> Result<()> {
    each_function(program, guards::run)?;
    each_function(program, results::run)?;
    let summaries = Summaries::new(program);
    each_function(program, |editor| variables::run(editor, &summaries))?;
    each_function(program, exits::run)?;
    each_function(program, stores::join_components)?;
    each_function(program, constructors::narrow_splats)?;
    dead_code::run(program)
}
