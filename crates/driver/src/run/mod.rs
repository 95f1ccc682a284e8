//! Running what was recorded.

mod blit;
mod command;
mod engine;
mod executor;
mod hazards;
mod queue;
mod transfer;
mod watchdog;

pub use blit::{Blit, BlitSide};
pub use command::{Barrier, BoundSet, Command, Groups, Launch, Recording};
pub use engine::Engine;
pub use queue::{Batch, Queue};
pub use transfer::{Grid, Transfer};

/// The device is lost, and the reason has been told.
pub struct Lost;
