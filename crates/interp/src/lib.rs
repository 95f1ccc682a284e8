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

pub use check::{
    Acceptance, CheckOptions, Checker, Clamps, Coverage, Finding, Footprint, Kind, Level, Levels, Report, Spot, Totals,
};
pub use interpreter::Interpreter;
pub use machine::Schedule;
pub use trace::Tracer;
