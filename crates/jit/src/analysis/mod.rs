//! What the vectoriser needs to know of a kernel: how wide to run it, and how its values and branches vary by lane.

mod gang;
mod polling;
mod pressure;
mod shape;
mod users;

pub use gang::{Gang, MAX_GANG_LANES};
pub use polling::Polling;
pub use shape::{Base, PatternId, Shape, Shapes};
