//! The checker.

mod kind;

pub use kind::{Kind, Level, Levels};
