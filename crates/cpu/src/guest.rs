//! An engine that another crate brings, as the debugger does.

use std::fmt;
use std::sync::Arc;

use spirkit_ir::{LiftOptions, Shader};
use spirkit_job::ShaderStage;
use spirkit_raster::Invocations;
use spirkit_runtime::{Dispatch, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;

pub trait Guest: fmt::Debug + Send + Sync {
    /// Takes the place of [`spirkit_ir::lift`].
    fn lift(&self, stage: &ShaderStage, options: LiftOptions) -> Result<Shader, Diagnostic>;

    /// The shader has been through [`spirkit_ir::prepare`], and for a draw has been made a kernel.
    fn load(&self, shader: Arc<Shader>, options: KernelOptions) -> Result<Box<dyn GuestKernel>, Diagnostic>;
}

pub trait GuestKernel: Send + Sync {
    /// In a draw, `invocations` tells each one's vertex or pixel.
    fn dispatch(&self, dispatch: &Dispatch<'_>, invocations: Option<Invocations<'_>>) -> Result<(), KernelError>;
}
