//! Passes that know no engine and no target. Each file states its contract, and each leaves a valid shader.

mod arenas;
pub(crate) mod crossings;
pub mod dead_code;
pub mod exits;
pub mod guards;
pub mod results;
pub mod wrappers;
