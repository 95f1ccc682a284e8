//! The dialect in which glslang lists modules, as in `glslang -H` and its test results.
//!
//! Ids are numbers, which may carry a name in parentheses; constants are raw words; strings are not escaped.

mod head;
mod read;
mod spelling;
mod write;

pub(crate) use head::head;
pub(crate) use read::{VERSION_LINE, read, start};
pub(crate) use write::RESULT_WIDTH;
pub use write::write_listing;
