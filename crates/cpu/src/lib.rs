//! Compiled kernels of the engines, and the device that runs jobs on them.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! A [`Kernel`] is a shader that an [`Engine`] has made ready, and runs on whatever is bound. The driver dispatches
//! kernels itself; everything else hands jobs to a [`Cpu`].

mod device;
mod draw;
mod guest;
mod kernel;
mod memories;
mod pixel_trace;
mod stages;

pub use device::Cpu;
pub use guest::{Guest, GuestKernel};
pub use kernel::{Engine, Kernel, Observed};
pub use spirkit_jit::Stage as JitStage;
pub use stages::{DrawFinding, DrawLog, Stages};
