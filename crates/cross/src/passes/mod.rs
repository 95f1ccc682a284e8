//! The passes that bring a shader to a form which its target can say directly. Each file states its contract.

mod atomics;
mod bitcasts;
pub mod calls;
mod composites;
mod constants;
mod dead_code;
mod exits;
mod fall_through;
mod guards;
mod initializers;
mod interface;
pub mod memory;
mod operations;
mod parameters;
mod polyfills;
mod resources;
mod runtime_values;
mod signedness;
mod variables;

#[cfg(test)]
mod tests;

pub use resources::Unused;

use crate::Language;
use crate::edit::each_function;
use crate::program::{Program, Result};

pub fn run(program: &mut Program, unused: Unused) -> Result<()> {
    calls::run(program)?;
    constants::run(program);
    dead_code::run(program)?;
    parameters::run(program)?;
    resources::run(program, unused)?;
    interface::run(program)?;
    initializers::run(program);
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
    }
    dead_code::run(program)?;
    each_function(program, guards::run)?;
    each_function(program, variables::run)?;
    each_function(program, exits::run)?;
    dead_code::run(program)
}
