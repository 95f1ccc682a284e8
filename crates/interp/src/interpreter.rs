//! The interpreter as a [`Kernel`].

use std::sync::Arc;

use spirkit_ir::{Shader, with_stack};
use spirkit_runtime::{Dispatch, Kernel, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;

use crate::machine::{Resources, Run, out_of_memory};
use crate::probe::Probing;
use crate::program::Program;
use crate::translate::translate;

/// A compute shader, ready to be interpreted.
#[derive(Debug)]
pub struct Interpreter {
    pub(crate) shader: Arc<Shader>,
    pub(crate) program: Program,
}

impl Interpreter {
    /// The shader must have been through [`spirkit_ir::prepare`], for the same subgroup size.
    pub fn new(shader: Arc<Shader>, options: KernelOptions) -> Result<Self, Diagnostic> {
        Self::with_probes(shader, options, Probing::default())
    }

    pub(crate) fn with_probes(
        shader: Arc<Shader>,
        options: KernelOptions,
        probing: Probing,
    ) -> Result<Self, Diagnostic> {
        let program = with_stack(shader.nesting(), || translate(&shader, options, probing))?;
        Ok(Self { program, shader })
    }

    pub(crate) fn resources<'a>(&'a self, dispatch: &'a Dispatch<'a>) -> Result<Resources<'a>, Diagnostic> {
        Resources::new(&self.shader, &self.program, dispatch).map_err(out_of_memory)
    }
}

impl Kernel for Interpreter {
    fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<(), KernelError> {
        let resources = self.resources(dispatch)?;
        let run = Run::new(&self.program, &resources);
        dispatch.run_groups(|claims| run.work(claims.flatten(), || ()).1)
    }
}
