//! Commands and their memory as plain data, and what a device that runs them must do.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! A [`Job`] is a list of [`Command`]s over one set of memories. A [`Device`] runs it, and gives back a [`RunReport`]
//! and the memories' [`Contents`].

mod command;
mod device;
mod draw;
mod error;
mod job;

pub use command::{Command, ComputePass, Descriptor, Range, ShaderStage, View};
pub use device::{Contents, Device, Outcome, Prepared, RunReport, Stored};
pub use draw::{Attachment, DrawPass};
pub use error::Error;
pub use job::{Address, BytePosition, Job, Memory, MemoryId};
pub use spirkit_ir::{Binding, Scalar, ScalarKind};
pub use spirkit_raster as raster;
pub use spirkit_runtime::{format_print, image};
