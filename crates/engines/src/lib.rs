//! The devices that exist: the JIT, the interpreter, the checker and installed Vulkan drivers.
//!
//! Internal to `spirkit`, with no stable interface.

use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use spirkit_interp::{CheckOptions, Checker, Interpreter, Totals};
use spirkit_ir::Shader;
pub use spirkit_jit::{Jit, Stage, is_supported as has_jit};
use spirkit_job::{Cpu, Device, Engine, Error, Report};
use spirkit_runtime::{Bindings, Dispatch, Kernel, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;

/// Where a shader runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DeviceName {
    /// As SIMD machine code on every core. On a CPU without AVX2 the interpreter takes over.
    #[default]
    Jit,
    /// The reference interpreter, whose results are the JIT's, bit for bit.
    Interpreter,
    /// An installed Vulkan driver: the first whose name holds this text, or else the first GPU.
    Vulkan(Option<String>),
}

/// From `jit`, `interp`, `vulkan` or `vulkan:NAME`.
impl FromStr for DeviceName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once(':') {
            None if text == "jit" => Ok(Self::Jit),
            None if text == "interp" => Ok(Self::Interpreter),
            None if text == "vulkan" => Ok(Self::Vulkan(None)),
            Some(("vulkan", name)) => Ok(Self::Vulkan(Some(name.into()))),
            _ => Err(Error::Argument("the devices are `jit`, `interp`, `vulkan` and `vulkan:NAME`".into())),
        }
    }
}

/// Said when the interpreter has to stand in for the JIT.
pub fn fallback_note(device: &DeviceName) -> Option<Diagnostic> {
    let message = "the JIT needs an x86-64 CPU with AVX2, so the slower interpreter runs instead";
    (*device == DeviceName::Jit && !has_jit()).then(|| Diagnostic::note(message))
}

pub fn open(device: &DeviceName, threads: Option<usize>) -> Result<Box<dyn Device>, Error> {
    Ok(match device {
        DeviceName::Jit if has_jit() => Box::new(Cpu::new(Compiled, threads)),
        DeviceName::Jit | DeviceName::Interpreter => Box::new(Cpu::new(Interpreted, threads)),
        DeviceName::Vulkan(name) => Box::new(spirkit_gpu::Vulkan::open(name.as_deref())?),
    })
}

pub fn checked(checks: Checks, threads: Option<usize>) -> Box<dyn Device> {
    Box::new(Cpu::new(checks, threads))
}

pub struct Compiled;

impl Engine for Compiled {
    type Kernel = Jit;

    fn name(&self) -> &'static str {
        "jit"
    }

    fn load(&self, shader: Arc<Shader>, options: KernelOptions) -> Result<Jit, Diagnostic> {
        Jit::new(shader, options)
    }

    fn compile(&self, kernel: &Jit, bindings: &Bindings) -> Result<(), Diagnostic> {
        kernel.compile(bindings).map(drop)
    }

    fn dispatch(&self, kernel: &Jit, dispatch: &Dispatch<'_>, _: &mut Report) -> Result<(), KernelError> {
        kernel.dispatch(dispatch)
    }
}

pub struct Interpreted;

impl Engine for Interpreted {
    type Kernel = Interpreter;

    fn name(&self) -> &'static str {
        "interp"
    }

    fn load(&self, shader: Arc<Shader>, options: KernelOptions) -> Result<Interpreter, Diagnostic> {
        Interpreter::new(shader, options)
    }

    fn dispatch(&self, kernel: &Interpreter, dispatch: &Dispatch<'_>, _: &mut Report) -> Result<(), KernelError> {
        kernel.dispatch(dispatch)
    }
}

/// The interpreter under the checker.
#[derive(Clone)]
pub struct Checks {
    pub options: CheckOptions,
    /// Of every dispatch so far, by this or a clone.
    totals: Arc<Mutex<Totals>>,
}

impl Checks {
    /// A limit on the whole dispatch replaces the checker's own on each workgroup.
    pub fn within(timeout: Option<Duration>) -> Self {
        let mut options = CheckOptions::default();
        options.workgroup_time_limit = options.workgroup_time_limit.filter(|_| timeout.is_none());
        Self { options, totals: Arc::default() }
    }

    pub fn totals(&self) -> Totals {
        *self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Engine for Checks {
    type Kernel = Checker;

    fn name(&self) -> &'static str {
        "checker"
    }

    fn load(&self, shader: Arc<Shader>, options: KernelOptions) -> Result<Checker, Diagnostic> {
        Checker::new(shader, options, self.options.clone())
    }

    fn dispatch(&self, checker: &Checker, dispatch: &Dispatch<'_>, report: &mut Report) -> Result<(), KernelError> {
        let checked = checker.check(dispatch)?;
        report.findings.extend(checked.findings.iter().map(|finding| finding.diagnostic()));
        self.totals.lock().unwrap_or_else(PoisonError::into_inner).add(checked.totals);
        report.summary = Some(checked.summary());
        if checked.stopped { Err(KernelError::Cancelled { origin: None }) } else { Ok(()) }
    }
}
