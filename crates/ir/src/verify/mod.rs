//! The verifier: the gate between any module and the engines and printers.
//!
//! Whatever passes it may be assumed to be:
//!
//! - **well-formed**: every handle exists, and types, constants and functions refer only to earlier ones;
//! - **well-typed**: each instruction has the number and types of operands and results that its operation takes,
//!   each layout has the shape and size of its type, and each constant the parts of its type;
//! - **well-scoped**: blocks form a tree, values are used in their scope, and jumps name an enclosing construct and
//!   carry what it expects;
//! - **contained**: handles, logical pointers and cooperative matrices lie only in function and private memory,
//!   no constant holds a handle, nothing writes to read-only memory, and a texel's pointer serves atomics alone;
//! - **bounded**, by [`spirkit_spirv::limits`]: in nesting, in the size of values and variables, and in its size
//!   with every call inlined.

mod computations;
mod declarations;
mod effects;
mod functions;
mod images;

use spirkit_spirv::Diagnostic;

use crate::Shader;
pub(crate) use computations::check_computation;
pub(crate) use declarations::{check_constant, check_global, is_resource};

/// Checks everything that the users of a shader may assume.
pub fn verify(shader: &Shader) -> Result<(), Diagnostic> {
    let measures = declarations::check_all(shader).map_err(|error| *error)?;
    functions::check_all(shader, &measures).map_err(|error| *error)
}

/// Fails with a message unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::malformed(format_args!($($message)+)));
        }
    };
}

use require;
