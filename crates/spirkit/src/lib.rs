//! Reads, validates, translates, runs and checks SPIR-V shaders, with no GPU and no driver.
//!
//! ```
//! # #[cfg(feature = "run")] {
//! let double = "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
//!     @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) { data[i] *= 2; }";
//!
//! let output = spirkit::Run::new(double)?.input("data", &[1.0, 2.5, -4.0]).check()?;
//! assert_eq!(output.get::<f32>("data")?, [2.0, 5.0, -8.0]);
//! # }
//! # Ok::<(), spirkit::Error>(())
//! ```
//!
//! Each job is a method of [`Module`], and has a builder for when the defaults will not do. Every failure is an
//! [`Error`], and nothing is printed.
//!
//! | To | Call | With options | Cargo feature |
//! |---|---|---|---|
//! | read or assemble SPIR-V | [`Module::read`] | [`Assembler`] | |
//! | disassemble | [`Module::disassemble`] | [`Disassembler`] | |
//! | compile WGSL, GLSL, HLSL, Slang or DXBC | [`Module::compile`] | [`Compiler`] | `compile` |
//! | validate | [`Module::validate`] | [`Validator`] | `validate` |
//! | optimise, strip or harden | | [`Optimizer`] | `optimize` |
//! | list bindings and layouts | [`Module::reflect`] | | `reflect` |
//! | write GLSL, HLSL, MSL or WGSL | [`Module::translate`] | [`translate::Translator`] | `translate` |
//! | run or check a compute shader | [`Run`] | [`Kernel`], for many runs | `run` |
//!
//! The default feature, `cli`, builds all of these and the command. To build only what you use:
//!
//! ```sh
//! cargo add spirkit --dev --no-default-features --features run
//! ```

#![deny(missing_docs, missing_debug_implementations, unnameable_types)]
#![cfg_attr(docsrs, feature(doc_cfg))]
// The table above links to every feature's items.
#![cfg_attr(not(feature = "cli"), allow(rustdoc::broken_intra_doc_links))]

mod assembler;
// The command lives here so that it runs on the same code as the library. It is no part of the interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "compile")]
mod compiler;
mod diagnostic;
mod disassembler;
mod error;
#[cfg(all(feature = "reflect", feature = "run"))]
#[doc(hidden)]
#[allow(missing_docs)]
pub mod internal;
#[cfg(any(feature = "reflect", feature = "translate"))]
mod mirror;
mod module;
#[cfg(feature = "optimize")]
mod optimizer;
#[cfg(feature = "reflect")]
pub mod reflect;
#[cfg(feature = "run")]
mod run;
mod stage;
mod target_env;
#[cfg(feature = "translate")]
pub mod translate;
#[cfg(feature = "validate")]
mod validator;

pub use assembler::Assembler;
#[cfg(feature = "compile")]
pub use compiler::Compiler;
pub use diagnostic::{Diagnostic, Location, Severity};
pub use disassembler::Disassembler;
pub use error::{Error, ErrorKind};
pub use module::Module;
#[cfg(feature = "optimize")]
pub use optimizer::{Optimized, Optimizer};
#[cfg(feature = "run")]
pub use run::{Buffer, Device, Element, FindingKind, Kernel, Missing, Output, Run};
pub use stage::Stage;
pub use target_env::TargetEnv;
#[cfg(feature = "validate")]
pub use validator::{Relaxation, Validator};

#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("manual.md")]
struct Manual;
