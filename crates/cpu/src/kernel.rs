//! The one place that knows which engines there are.

use std::sync::{Arc, Mutex};

use spirkit_interp::{CheckOptions, Checker, Eagerness, Interpreter, Naming, Report, Screening, Tracer};
use spirkit_ir::{Origin, Shader};
use spirkit_jit::{Jit, Stage};
use spirkit_job::ShaderStage;
use spirkit_runtime::{Dispatch, Kernel as _, KernelError, KernelOptions, lock};
use spirkit_spirv::Diagnostic;
use spirkit_spirv::limits::MAX_TRACED_STEPS;

use crate::{Guest, GuestKernel};

/// A way to run shaders on the CPU. All give the same results.
#[derive(Clone, Debug)]
pub enum Engine {
    Jit,
    Interpreter,
    Checker(CheckOptions),
    /// The interpreter, noting each step of the invocation with this global id.
    Tracer([u32; 3]),
    Guest(Arc<dyn Guest>),
}

impl Engine {
    /// The JIT, or where that has no target the interpreter, with a note that says so.
    pub fn fastest() -> (Self, Option<&'static str>) {
        if spirkit_jit::is_supported() {
            (Self::Jit, None)
        } else {
            (Self::Interpreter, Some("the JIT has no target for this CPU, so the slower interpreter runs"))
        }
    }

    pub(crate) fn lift(&self, stage: &ShaderStage) -> Result<Shader, Diagnostic> {
        match self {
            Self::Guest(guest) => stage.lift_with(|options| guest.lift(stage, options)),
            _ => stage.lift(),
        }
    }

    /// As `--device` and the JSON of a run spell it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Jit => "jit",
            Self::Interpreter | Self::Tracer(_) | Self::Guest(_) => "interp",
            Self::Checker(_) => "checker",
        }
    }
}

/// A shader that is ready to run on any bindings, from any number of threads at once.
pub struct Kernel {
    pub shader: Arc<Shader>,
    code: Code,
}

enum Code {
    Jit(Jit),
    Interpreter(Interpreter),
    Checker(Box<Checker>),
    Tracer(Tracer, [u32; 3]),
    Guest(Box<dyn GuestKernel>),
}

/// What the checker or the tracer saw of a dispatch, even of one that was stopped.
#[derive(Default)]
pub struct Observed {
    pub check: Option<Report>,
    pub steps: Vec<(Origin, String)>,
    /// A loop may run for ever, so only the first steps are kept.
    pub dropped_steps: u64,
}

impl Kernel {
    /// The shader must have been through [`spirkit_ir::prepare`], for the same subgroup size.
    pub fn new(engine: &Engine, shader: Arc<Shader>, options: KernelOptions) -> Result<Self, Diagnostic> {
        let own = shader.clone();
        let code = match *engine {
            Engine::Jit => Code::Jit(Jit::new(own, options)?),
            Engine::Interpreter => Code::Interpreter(Interpreter::new(own, options)?),
            Engine::Checker(ref check) => {
                let check = CheckOptions { screening: screening(), ..check.clone() };
                Code::Checker(Box::new(Checker::new(own, options, check)?))
            }
            Engine::Tracer(invocation) => Code::Tracer(Tracer::new(own, options)?, invocation),
            Engine::Guest(ref guest) => Code::Guest(guest.load(own, options)?),
        };
        Ok(Self { shader, code })
    }

    pub fn is_checked(&self) -> bool {
        self.checker().is_some()
    }

    pub(crate) fn checker(&self) -> Option<&Checker> {
        if let Code::Checker(checker) = &self.code { Some(checker) } else { None }
    }

    pub(crate) fn as_guest(&self) -> Option<&dyn GuestKernel> {
        if let Code::Guest(guest) = &self.code { Some(&**guest) } else { None }
    }

    /// Does now what this dispatch would have to, so that it does not count as running time.
    pub fn compile(&self, dispatch: &Dispatch<'_>) -> Result<(), Diagnostic> {
        if let Code::Jit(jit) = &self.code { jit.compile(dispatch) } else { Ok(()) }
    }

    /// The JIT's code for this dispatch at one stage, as text.
    pub fn emit(&self, dispatch: &Dispatch<'_>, stage: Stage) -> Result<String, Diagnostic> {
        match &self.code {
            Code::Jit(jit) => jit.emit(dispatch, stage),
            _ => Err(Diagnostic::error("only the JIT generates code")),
        }
    }

    /// Runs every workgroup, and returns when all have finished or stopped. The checker reports being stopped as a
    /// finding, and so as no error.
    pub fn dispatch(&self, dispatch: &Dispatch<'_>, observed: &mut Observed) -> Result<(), KernelError> {
        self.dispatch_naming(dispatch, None, observed)
    }

    /// The same, with what findings are to call an invocation, given its workgroup and its local index.
    pub(crate) fn dispatch_naming(
        &self,
        dispatch: &Dispatch<'_>,
        name: Option<Naming<'_>>,
        observed: &mut Observed,
    ) -> Result<(), KernelError> {
        match &self.code {
            Code::Jit(jit) => jit.dispatch(dispatch),
            Code::Interpreter(interpreter) => interpreter.dispatch(dispatch),
            Code::Guest(guest) => guest.dispatch(dispatch, None),
            Code::Checker(checker) => {
                observed.check = Some(checker.check_naming(dispatch, name)?);
                Ok(())
            }
            Code::Tracer(tracer, invocation) => {
                let observed = Mutex::new(observed);
                tracer.trace(dispatch, *invocation, &|origin, text| {
                    let mut observed = lock(&observed);
                    if observed.steps.len() < MAX_TRACED_STEPS {
                        observed.steps.push((origin, text));
                    } else {
                        observed.dropped_steps += 1;
                    }
                })
            }
        }
    }
}

/// The checker's screen runs on the JIT. `SPIRKIT_SCREEN` overrules its choice of dispatches, so that the two can be
/// compared.
fn screening() -> Option<Screening> {
    let eagerness = match std::env::var("SPIRKIT_SCREEN").as_deref() {
        Ok("never") => return None,
        Ok("always") => Eagerness::Always,
        Ok("deep") => Eagerness::Deep,
        _ => Eagerness::Thrifty,
    };
    spirkit_jit::is_supported()
        .then_some(Screening { compile: |shader, options| Ok(Box::new(Jit::new(shader, options)?)), eagerness })
}
