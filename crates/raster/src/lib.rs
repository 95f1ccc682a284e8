//! Draws by Vulkan's rules, and knows neither Vulkan nor which engine runs the shaders.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! A [`Pass`] gathers [`Draw`]s, and a [`Renderer`] then works in two steps, each on all threads:
//!
//! 1. `geometry` cuts the draws into batches. It shades a batch's vertices, clips its primitives, turns points and lines
//!    into parallelograms, and sorts them into bins, one for each tile of 64x64 pixels.
//! 2. `tile` copies one tile of each attachment into a thread's own memory, finds the blocks of 4x4 pixels that the
//!    bin's triangles cover, and tests their depth and stencil. It drops what later triangles hide, has the rest shaded
//!    in quads of 2x2 pixels, and copies the tile back.
//!
//! No pixel belongs to two threads, so a picture does not depend on how many there are.
//!
//! The shaders run as ordinary compute kernels. `lower` makes those, by joining vertex fetch to the vertex shader, and
//! interpolation and blending to the fragment shader, with the tests if those depend on it.
//! `exchange` says how the two sides talk.

mod draw;
mod exchange;
mod geometry;
mod lower;
mod pass;
mod program;
mod rect;
mod render;
mod simd;
mod state;
mod tile;

pub use draw::{Draw, Indices};
pub use exchange::EXCHANGE;
pub use lower::{HELPER_VARIABLE, NamedPort, PortId, fragment_ports, lone_vertex_kernel};
pub use pass::{Attachment, Pass, Target};
pub use program::{Engine, Invocation, Invocations, Program, Stage, StageKernel};
pub use rect::Rect;
pub use render::{Context, Renderer, Stopped};
pub use state::{
    Attribute, Blend, BlendFactor, BlendOp, ColorOutput, CullMode, DepthBias, Equation, FragmentOps, LogicOp,
    MAX_COLOR_ATTACHMENTS, MAX_POINT_SIZE, MAX_SIZE, PolygonMode, State, StencilFace, StencilOp, StencilValues,
    Topology, Viewport,
};
pub use tile::Surface;
