//! The reference engine, and the checker, the tracer and the stepper that watch it.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! [`Interpreter`] translates a shader once, to flat steps over batches of lanes, and runs those on every core.
//! [`Checker`] runs the same steps under observation, and reports races, bad accesses and undefined values. Given a
//! faster engine, it first [screens](Screening) a large dispatch there, and interprets only the workgroups that need
//! explaining.
//! A [`Stepper`] runs them under the checker a statement at a time, forwards and backwards, for the debugger.

mod check;
mod clamps;
mod domains;
mod interpreter;
mod kind;
mod machine;
mod observer;
mod probe;
mod program;
mod screen;
mod source_map;
mod stepper;
mod trace;
mod translate;

pub use check::{
    Acceptance, Baseline, ByteSet, CheckOptions, Checker, Coverage, Finding, Footprint, Naming, PageBytes, Record,
    Report, Spot, Subject, Totals,
};
pub use clamps::Clamps;
pub use interpreter::Interpreter;
pub use kind::{Kind, Level, Levels};
pub use machine::Schedule;
pub use screen::{Compile, Eagerness, Screening};
pub use source_map::{Call, CallId, Declared, SourceMap, Statement, StatementId, StatementKind};
pub use stepper::{Alarm, Area, Bytes, Course, Definedness, Held, Pointer, Rival, Steppable, Stepper, Touch, Watch};
pub use trace::Tracer;
