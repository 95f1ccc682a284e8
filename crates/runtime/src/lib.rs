//! Memory, images, bindings and threads for running shaders on the CPU.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! An engine is a [`Kernel`]. It is handed a [`Dispatch`], reaches [`Memory`] only through [`Span`]s, and spreads its
//! workgroups over a [`Pool`].

#![allow(unsafe_code)]

mod address;
mod bindings;
mod bytes;
mod cancel;
mod clock;
mod descriptors;
mod float_mode;
pub mod image;
mod kernel;
mod lock;
mod memory;
mod pool;
mod print;
mod span;
mod vectorized;

pub use address::{Address, AddressSpace, Allocation};
pub use bindings::{Bindings, BufferRange, Descriptor};
pub use bytes::{Bytes, zeros};
pub use cancel::{Cancel, Deadline};
pub use clock::read_clock;
pub use descriptors::{DescriptorArray, ImageState};
pub use float_mode::StandardFloatMode;
pub use kernel::{Dispatch, Kernel, KernelError, KernelOptions};
pub use lock::lock;
pub use memory::{Memory, OutOfMemory};
pub use pool::{Claims, Pool};
pub use print::format_print;
pub use span::Span;
pub use vectorized::vectorized;
