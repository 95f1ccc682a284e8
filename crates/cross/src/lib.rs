//! Translates a SPIR-V entry point to GLSL, HLSL, MSL or WGSL.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! The shader IR goes through [`passes`] that all targets share, until it holds only what the target can say. Each
//! function then becomes a [`tree`] of statements, and a printer writes it, taking most spellings from the tables
//! in [`intrinsics`]. What a target cannot express is refused, with the instruction.

#![allow(rustdoc::private_intra_doc_links)]

mod bindings;
mod edit;
mod effects;
mod intrinsics;
mod mentions;
mod options;
mod passes;
mod print;
mod program;
mod report;
mod tree;
mod walk;

use spirkit_ir::{LiftOptions, Specialization};
use spirkit_spirv::{Diagnostic, Module};

pub use self::options::{Language, Options, Profile, Slot, Source};
use self::passes::Unused;
use self::program::{Program, located};
pub use self::report::{Constant, Resource, ResourceKind, SetBy, Translation};

/// Translates one entry point of a module.
///
/// An error with the code `unsupported` means that the module may be valid, but the target cannot express it.
pub fn translate(module: &Module, options: &Options) -> Result<Translation, Diagnostic> {
    options.check().map_err(Diagnostic::error)?;
    let lift =
        LiftOptions { entry: options.entry.clone(), specialization: Specialization::Keep, ..LiftOptions::default() };
    let shader = spirkit_ir::lift(module, &lift)?;
    let attempt = |unused| {
        let mut program = Program::new(shader.clone(), options);
        passes::descriptor_lengths::run(&mut program, module);
        passes::run(&mut program, unused)?;
        print::run(&program)
    };
    // What the entry point never uses is part of its interface, but no reason to refuse it.
    let attempts = || attempt(Unused::Keep).or_else(|_| attempt(Unused::Drop));
    spirkit_ir::with_stack(shader.nesting(), attempts).map_err(|refusal| {
        let message = format!("{} cannot express {}", options.target(), refusal.what);
        let error = located(Diagnostic::error(message).with_code(spirkit_ir::UNSUPPORTED), refusal.origin);
        refusal.help.into_iter().fold(error, Diagnostic::with_help)
    })
}
