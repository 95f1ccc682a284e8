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
mod options;
mod passes;
mod print;
mod program;
mod report;
mod tree;

use spirkit_ir::{LiftOptions, Shader, Specialization};
use spirkit_spirv::{Diagnostic, InstIndex, Module};

pub use self::options::{Language, Options, Profile, Slot, Source};
use self::passes::Unused;
use self::program::Program;
pub use self::report::{Constant, Resource, ResourceKind, SetBy, Translation};

/// Translates one entry point of a module.
///
/// An error with the code `unsupported` means that the module may be valid, but the target cannot express it.
pub fn translate(module: &Module, options: &Options) -> Result<Translation, Diagnostic> {
    let lift = LiftOptions { entry: options.entry.clone(), specialization: Specialization::Keep };
    let shader = spirkit_ir::lift(module, &lift)?;
    // What the entry point never uses is part of its interface, but no reason to refuse it.
    let translation =
        attempt(shader.clone(), options, Unused::Keep).or_else(|_| attempt(shader, options, Unused::Drop));
    translation.map_err(|refusal| {
        let at = Some(InstIndex(refusal.origin.instruction)).filter(|at| at.0 > 0);
        let message = format!("{} cannot express {}", options.target(), refusal.what);
        Diagnostic::error(message).with_code(spirkit_ir::UNSUPPORTED).at(at)
    })
}

fn attempt(shader: Shader, options: &Options, unused: Unused) -> program::Result<Translation> {
    let mut program = Program::new(shader, options);
    passes::run(&mut program, unused)?;
    print::run(&program)
}
