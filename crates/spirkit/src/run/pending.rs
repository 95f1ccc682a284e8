//! Stand-ins that refuse, for the engines that are not built yet.

use std::sync::Arc;

use spirkit_ir::Shader;
use spirkit_runtime::{Bindings, Dispatch, Kernel, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;

fn missing<T>() -> Result<T, Diagnostic> {
    Err(Diagnostic::error("this engine is not built yet"))
}

pub fn is_supported() -> bool {
    false
}

pub enum Stage {
    Kernel,
    Lanes,
    Asm,
}

pub struct Jit;

impl Jit {
    pub fn new(_: Arc<Shader>, _: KernelOptions) -> Result<Self, Diagnostic> {
        missing()
    }
    pub fn compile(&self, _: &Bindings) -> Result<(), Diagnostic> {
        missing()
    }
    pub fn emit(&self, _: &Bindings, _: Stage) -> Result<String, Diagnostic> {
        missing()
    }
}

impl Kernel for Jit {
    fn dispatch(&self, _: &Dispatch<'_>) -> Result<(), KernelError> {
        Ok(missing()?)
    }
}
