//! Inputs and outputs of a shader by name and type, and the devices that run it.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! A [`Job`] is one dispatch as plain data, and a [`Device`] runs it. Above that, a [`Setup`] fills a job with
//! [`Value`]s under the shader's own names, generates the rest, and gives a [`Plan`], which knows how to show, save and
//! compare what a run leaves behind.

mod cpu;
mod data;
mod device;
mod error;
mod interface;
mod job;
mod needs;
mod results;
pub mod sampler_names;
mod setup;

pub use cpu::{Cpu, Engine, Loaded};
pub use data::{Element, FileFormat, Number, Pattern, ScalarExt, Sheet, Table, Value, read_rgba8};
pub use device::{Contents, Device, Outcome, Prepared, Report, Stored};
pub use error::Error;
pub use job::{Address, Descriptor, Job, Memory, MemoryId, Place, Range, View};
pub use needs::Needs;
pub use results::{Comparison, Difference, GeneratedValue, Plan, Results};
pub use setup::{Groups, Missing, Setup};
pub use spirkit_ir::{Binding, Scalar, ScalarKind};
pub use spirkit_runtime::{format_print, image};
