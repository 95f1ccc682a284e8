//! SPIR-V assembly and glslang listings, read and written.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! ```
//! use spirkit_text::{AssembleOptions, DisassembleOptions, assemble, disassemble};
//!
//! let module = assemble("%a = OpTypeFloat 32  %b = OpConstant %a 0.5", &AssembleOptions::default())?.into_module()?;
//! let mut options = DisassembleOptions::default();
//! (options.header, options.indent) = (false, false);
//! assert_eq!(disassemble(&module, &options), "%float = OpTypeFloat 32\n%float_0_5 = OpConstant %float 0.5\n");
//! # Ok::<(), spirkit_spirv::Diagnostic>(())
//! ```

mod assemble;
mod assembled;
mod disassemble;
mod float;
mod hex_dump;
mod listing;
mod messages;
mod number;
mod paste;
mod read;
mod scan;
mod terminal;

pub use assemble::{AssembleOptions, assemble};
pub use assembled::Assembled;
pub use disassemble::{DisassembleOptions, Disassembler, disassemble};
pub use listing::write_listing;
pub use messages::closest;
pub use read::{Read, decode, read};
pub use terminal::{harmless, harmless_json, on_one_line};
