//! Running what was recorded.

mod blit;
mod command;
mod drawing;
mod engine;
mod executor;
mod findings;
mod hazards;
mod portability;
mod queue;
mod transfer;
mod watchdog;

pub use blit::{Blit, BlitSide};
pub use command::{BoundSet, Command, Groups, Launch, Recording, Resources};
pub use drawing::{Clear, Counts, RecordedDraw};
pub use engine::{Compiled, CompiledStages};
pub use hazards::Dependency;
pub use queue::{Batch, Queue};
pub use transfer::{Grid, ImagePart, Transfer};

/// The device is lost, and the reason has been told.
pub struct Lost;
