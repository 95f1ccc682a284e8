//! What the vectoriser needs to know of a kernel: how wide to run it, and how its values and branches vary by lane.

mod cost;
mod gang;
mod polling;
mod shape;
mod users;
mod uses;

pub use gang::{Chosen, Gang, MAX_GANG_LANES};
pub use polling::Polling;
pub use shape::{Base, PatternId, Shape, Shapes};
pub use uses::Uses;
