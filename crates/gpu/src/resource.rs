//! What stands on the device for one of a job's memories.

use crate::buffer::Buffer;
use crate::image::Image;

#[derive(Clone, Copy)]
pub enum Resource {
    Buffer(Buffer),
    Image(Image),
    /// The push constants, or memory that the shader cannot reach.
    HostOnly,
}
