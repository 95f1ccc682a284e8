//! Lifts a shader for the stepper, so that every language and every compiler looks the same from there on.
//!
//! Afterwards an instruction has a line only if it belongs to a statement that a user would step to, and each variable
//! that a user knows is an [`Op::Debug`](spirkit_ir::Op::Debug) of a pointer to it, with its name and its scope.
//! The shader computes the same bits as before.

mod lines;
mod names;
mod storage;

use spirkit_ir::{LiftOptions, Shader, Specialization};
use spirkit_spirv::{Diagnostic, ShaderDebugInfo};

use crate::listing::Listing;

pub(crate) use self::lines::remove_all as remove_lines;

pub(crate) fn lift(listing: &Listing, options: LiftOptions) -> Result<Shader, Diagnostic> {
    let module = &*listing.module;
    let describes = |inst: spirkit_spirv::Inst<'_>| inst.debug_info() == Some(ShaderDebugInfo::DebugLocalVariable);
    let is_described = listing.assembly.is_none() && module.globals().any(describes);
    let options = LiftOptions { debug_variables: is_described, debug_results: !is_described, ..options };
    let mut shader = spirkit_ir::lift(module, &options)?;
    match &listing.assembly {
        Some(assembly) => {
            lines::take_from_assembly(&mut shader, assembly);
            names::take_from_assembly(&mut shader, module, assembly);
        }
        None => {
            lines::keep_statements(&mut shader, module, is_described);
            names::take_from_source(&mut shader, is_described);
        }
    }
    if let Specialization::Fold(values) = &options.specialization {
        names::add_constants(&mut shader, module, values);
    }
    storage::put_in_memory(&mut shader, listing.assembly.is_some());
    Ok(shader)
}
