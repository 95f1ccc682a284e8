//! The SPIR-V grammar, modules and their binary form.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! A [`Module`] is SPIR-V as it was written: nothing is lost, and nothing is checked but that each instruction
//! fits the [`grammar`]. Opcodes and enumerations are newtypes whose constants work in patterns.
//!
//! ```
//! use spirkit_spirv::{Capability, Module, Op};
//!
//! let module = Module::from_words(vec![0x0723_0203, 0x0001_0000, 0, 1, 0, 0x0002_0011, 1])?;
//! for inst in module.instructions() {
//!     assert_eq!(inst.op(), Op::Capability);
//!     assert_eq!(inst.value::<Capability>(0), Capability::Shader);
//! }
//! # Ok::<(), spirkit_spirv::Diagnostic>(())
//! ```

mod annotations;
pub mod binary;
pub mod bindings;
pub mod constants;
mod diagnostic;
pub mod edit;
mod env;
pub mod flow;
pub mod grammar;
mod id;
pub mod input;
mod instruction;
pub mod layout;
pub mod limits;
mod module;
mod parse;
mod source_lines;
pub mod threads;

pub use annotations::Decorated;
pub use diagnostic::{Diagnostic, Label, Location, Severity, SourceLine, Span, UNSUPPORTED};
pub use env::{Api, TargetEnv, Version};
pub use grammar::generated::*;
pub use grammar::{Enumeration, Op};
pub use id::{Id, IdMap, InstIndex};
pub use instruction::{Inst, NumberType, Operand};
pub use module::{Module, TextPlace};
