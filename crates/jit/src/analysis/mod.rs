//! What the vectoriser needs to know of a kernel: how wide to run it, and how its values and branches vary by lane.

mod gang;
mod polling;
mod shape;
mod users;

pub use gang::{Gang, VECTOR_LANES, last_local_index};
pub use polling::Polling;
pub use shape::{Base, PatternId, Shape, Shapes};
