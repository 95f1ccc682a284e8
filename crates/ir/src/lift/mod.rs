//! From a SPIR-V module to a [`Shader`].

mod interface;

use spirkit_spirv::{Diagnostic, Module};

use crate::Shader;
pub use interface::{EntryPointInfo, LiftOptions, SpecConstantInfo, Specialization, entry_points, spec_constants};

/// Lifts one entry point, and verifies the result.
pub fn lift(module: &Module, options: &LiftOptions) -> Result<Shader, Diagnostic> {
    let entry = interface::choose_entry(module, options.entry.as_deref())?;
    Err(Diagnostic::error("lifting is not implemented").at(entry))
}
