//! The meaning of every operation, written once.
//!
//! An engine implements a few primitives ([`Alu`], [`SubgroupAlu`]). All else is expanded into them here, so the
//! engines agree bit for bit.

mod alu;

pub use alu::{Alu, Num, Prim, SubgroupAlu};
