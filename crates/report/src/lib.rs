//! Shows diagnostics with the lines that they are about, for the command and the driver alike.

pub mod locate;
pub mod report;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};

/// Whether `stream` is a terminal on which the user has not turned colour off.
pub fn wants_color(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}
