//! A debugger for shaders, which runs forwards and backwards and knows no protocol.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! A *program* is anything that runs jobs on a device: a shader with its inputs, or a script. It is given a device whose
//! every dispatch goes to the interpreter's [stepper](spirkit_interp::Stepper). With [`debug`], a [`Client`] is called
//! at each stop and lent a [`View`] of the workgroup. With a [`Recorder`], values are gathered into tables instead.
//!
//! The program's modules are first added to the [`Sources`], which say what text stands for each.

mod annotate;
mod breakpoints;
mod device;
mod dialect;
mod expression;
mod listing;
mod record;
mod session;
mod skip;
mod sources;
mod view;

pub use breakpoints::{Breakpoint, BreakpointId, Breakpoints, Element, HitCondition, Site, Template};
pub use device::Setup;
pub use expression::Expression;
pub use record::{Recorder, Recording, Row, Wanted, WatchPoint, WatchTable, is_workgroup_variable};
pub use session::{Client, Finding, Interrupt, Message, Motion, Move, Reason, Stop, Stride, debug, rehearse};
pub use sources::{File, Sources};
pub use view::{Frame, Location, Parts, Scope, Style, Value, View, Who};
