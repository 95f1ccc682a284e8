//! The reference engine, and the checker and the tracer that watch it.
//!
//! [`Interpreter`] translates a shader once, to flat steps over batches of lanes, and runs those on every core.
#![allow(dead_code)]

mod check;
mod interpreter;
mod machine;
mod observer;
mod probe;
mod program;
mod translate;

pub use check::{Kind, Level, Levels};
pub use interpreter::Interpreter;
