//! The reference engine, and the checker and the tracer that watch it.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! [`Interpreter`] translates a shader once, to flat steps over batches of lanes, and runs those on every core.
//! [`Checker`] runs the same steps under observation, and reports races, bad accesses and undefined values.

mod check;
mod interpreter;
mod machine;
mod observer;
mod probe;
mod program;
mod trace;
mod translate;

pub use check::{CheckOptions, Checker, Clamps, Finding, Footprint, Kind, Level, Levels, Report, Totals};
pub use interpreter::Interpreter;
pub use trace::Tracer;
