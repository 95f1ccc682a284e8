//! A compiler from shader IR to SIMD machine code.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! `flatten` makes the scalar `kernel` IR, `passes` optimises it, `analysis` finds how its values vary across lanes,
//! `vectorize` makes the `lanes` IR, and `regalloc` drives the `x86` target over that. `run` calls the result.

mod analysis;
mod compile;
mod context;
mod flatten;
mod kernel;
mod lanes;
mod passes;
mod regalloc;
mod resources;
mod run;
#[cfg(test)]
mod tests;
mod vectorize;
mod x86;

use std::sync::{Arc, Mutex, PoisonError};

use spirkit_ir::Shader;
use spirkit_runtime::{Bindings, Dispatch, Kernel, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;

use compile::Pipeline;
use resources::{Interface, Variant};
use run::Program;

/// How many variants of one shader are kept. Past it, the oldest is dropped.
const MAX_VARIANTS: usize = 64;

/// Whether there is a target for this CPU.
pub fn is_supported() -> bool {
    x86::is_supported()
}

/// A form that a shader takes on its way to machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Kernel,
    Lanes,
    Asm,
}

/// A shader that is compiled at its first dispatch, and again for each new set of image formats and samplers.
pub struct Jit {
    shader: Arc<Shader>,
    options: KernelOptions,
    interface: Interface,
    programs: Mutex<Vec<Arc<Program>>>,
}

impl Jit {
    /// `shader` has been through [`spirkit_ir::prepare`].
    pub fn new(shader: Arc<Shader>, options: KernelOptions) -> Result<Self, Diagnostic> {
        if !is_supported() {
            return Err(Diagnostic::error("the JIT needs an x86-64 CPU with AVX2, FMA, F16C and BMI2"));
        }
        if !KernelOptions::SUBGROUP_SIZES.contains(&options.subgroup_size) {
            return Err(Diagnostic::error(format!("subgroups of {} are not supported", options.subgroup_size)));
        }
        Ok(Self { interface: Interface::of(&shader), shader, options, programs: Mutex::default() })
    }

    /// Compiles now what a dispatch with these bindings would.
    pub fn compile(&self, bindings: &Bindings) -> Result<(), Diagnostic> {
        self.program(bindings, 0).map(drop)
    }

    pub fn emit(&self, bindings: &Bindings, stage: Stage) -> Result<String, Diagnostic> {
        self.pipeline(&self.interface.variant(bindings, 0)).emit(stage).map_err(|diagnostic| *diagnostic)
    }

    fn pipeline<'a>(&'a self, variant: &'a Variant) -> Pipeline<'a> {
        Pipeline { shader: &self.shader, variant, subgroup_size: self.options.subgroup_size }
    }

    fn program(&self, bindings: &Bindings, group_end: u64) -> Result<Arc<Program>, Diagnostic> {
        let variant = self.interface.variant(bindings, group_end);
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs.iter().rfind(|program| program.variant == variant) {
            return Ok(program.clone());
        }
        let program = Arc::new(self.pipeline(&variant).compile().map_err(|diagnostic| *diagnostic)?);
        if programs.len() == MAX_VARIANTS {
            programs.remove(0);
        }
        programs.push(program.clone());
        Ok(program)
    }
}

impl Kernel for Jit {
    fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<(), KernelError> {
        let ends =
            dispatch.base_group.iter().zip(dispatch.groups).map(|(&base, count)| u64::from(base) + u64::from(count));
        self.program(dispatch.bindings, ends.max().unwrap_or(0))?.run(dispatch)
    }
}
