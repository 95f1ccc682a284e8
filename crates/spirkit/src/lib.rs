//! Reads, validates, translates, runs and checks SPIR-V shaders.
//!
//! With `default-features = false` this crate holds modules, the assembler and the disassembler, and builds in
//! seconds. Each other part is a Cargo feature, named beside its items.
//!
//! ```
//! let module = spirkit::read("OpCapability Shader\n%1 = OpTypeInt 32 0")?;
//! assert_eq!(module.to_bytes().len(), 44);
//! assert!(spirkit::disassemble(&module, &Default::default()).contains("%uint = OpTypeInt 32 0"));
//! # Ok::<(), spirkit::Diagnostic>(())
//! ```

/// The grammar, and everything that a [`Module`] is made of.
pub use spirkit_spirv as spirv;
pub use spirkit_spirv::{Diagnostic, Location, Module, Severity, TargetEnv};
pub use spirkit_text::{AssembleOptions, Assembled, DisassembleOptions, assemble, disassemble};

/// Translation to GLSL, HLSL, MSL and WGSL (feature `cross`).
#[cfg(feature = "cross")]
pub use spirkit_cross as cross;

/// A module's interface (feature `reflect`).
#[cfg(feature = "reflect")]
pub use spirkit_reflect as reflect;

/// Feature `validate`.
///
/// ```
/// let module = spirkit::read("OpCapability Shader\nOpMemoryModel Logical GLSL450")?;
/// let errors = spirkit::validate(&module, &spirkit::ValidateOptions::new("vulkan1.3".parse()?));
/// assert_eq!(errors[0].message, "the module has no entry point");
/// # Ok::<(), spirkit::Diagnostic>(())
/// ```
#[cfg(feature = "validate")]
pub use spirkit_validate::validate;
/// Feature `validate`.
#[cfg(feature = "validate")]
pub use spirkit_validate::{BlockLayout, Limits as ValidateLimits, Options as ValidateOptions};

#[cfg(feature = "run")]
mod run;
/// Feature `run`.
#[cfg(feature = "run")]
pub use {
    run::{Device, Output, Run},
    spirkit_job::{Element, Error as RunError},
};

/// WGSL, GLSL, HLSL and DXBC to SPIR-V (feature `source`).
#[cfg(feature = "source")]
pub use spirkit_source as source;

/// Reads SPIR-V in any form: a binary, assembly, one of glslang's listings, or any of those as it was pasted.
pub fn read(input: impl AsRef<[u8]>) -> Result<Module, Diagnostic> {
    spirkit_text::read(input.as_ref(), &AssembleOptions::default())?.assembled.into_module()
}
