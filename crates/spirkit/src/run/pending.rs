//! Stand-ins that refuse, for the engines that are not built yet.

use std::sync::Arc;
use std::time::Duration;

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

#[derive(Clone, Default)]
pub struct CheckOptions {
    pub workgroup_time_limit: Option<Duration>,
}

pub struct Checker;
pub struct Checked {
    pub findings: Vec<Checked>,
    pub stopped: bool,
}

impl Checked {
    pub fn diagnostic(&self) -> Diagnostic {
        Diagnostic::error("")
    }
    pub fn summary(&self) -> String {
        String::new()
    }
}

impl Checker {
    pub fn new(_: Arc<Shader>, _: KernelOptions, _: CheckOptions) -> Result<Self, Diagnostic> {
        missing()
    }
    pub fn check(&self, _: &Dispatch<'_>) -> Result<Checked, Diagnostic> {
        missing()
    }
}
