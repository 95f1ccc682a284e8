//! The meaning of every operation, written once.
//!
//! An engine implements a few primitives ([`Alu`], [`SubgroupAlu`]), which [`evaluate`] defines. All else is expanded
//! into them here, as straight-line code, so the engines agree bit for bit. Values are flattened to their scalars:
//! vectors by component, matrices by column, structs by member.
//!
//! A result that SPIR-V leaves undefined is whatever its expansion gives, which is the same everywhere.

mod alu;
mod atomic;
mod built_in;
mod convert;
mod elementary;
mod evaluate;
mod expand;
mod float;
mod integer;
mod linear;
mod rounding;
mod subgroup;
mod term;
#[cfg(test)]
mod tests;

pub use alu::{Alu, Num, Prim, SubgroupAlu};
pub use atomic::{atomic_update, expand_atomic};
pub use built_in::{InvocationAlu, expand_built_in, local_id};
pub use evaluate::{Bits, evaluate, float_bits, float_value, sign_extend};
pub use expand::expand;
pub use subgroup::expand_subgroup;

use crate::Type;

/// The scalars of a value, in order.
pub type Scalars<V> = smallvec::SmallVec<[V; 4]>;

/// A scalar, vector or matrix given to an operation.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a, V> {
    pub ty: &'a Type,
    pub scalars: &'a [V],
}
