//! Shows diagnostics with the lines that they are about, for the library, the command and the driver alike.
//!
//! Internal to `spirkit`, with no stable interface.

pub mod locate;
#[cfg(feature = "output")]
mod output;
pub mod report;
#[cfg(feature = "output")]
mod sarif;

#[cfg(feature = "output")]
pub use output::wants_color;
#[cfg(feature = "output")]
pub use sarif::sarif_result;
