//! A compiler from shader IR to SIMD machine code.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! `flatten` makes the scalar `kernel` IR, `passes` optimises it, `analysis` finds how its values vary across lanes,
//! `vectorize` makes the `lanes` IR, and `regalloc` drives a `target` over that. `run` calls the result.
//!
//! # What the optimisations assume
//!
//! Each row names the test that tries to break it: a module of the engines' random programs, or one of `tests/jit`.
//!
//! | Optimisation | Assumes | Tried by |
//! |---|---|---|
//! | a constant moves from an index into the offset | the index cannot wrap, or no other term can bring it back | `addresses` |
//! | an affine access has one bounds check | no index wraps between lanes, which is tested where it matters | `addresses`, `indices` |
//! | offsets are added in 32 bits | at most one term is wild, and it is clamped | `addresses` |
//! | a pointer in a variable has a 32-bit offset | one that does not fit may point nowhere | `addresses` |
//! | a bound removes a check | it holds in every lane, active or not | `memory`, `indices` |
//! | lanes known to be off are not checked | they lie within the slack, or in the worker's own memory | `workgroups` |
//! | a store rewrites whole vectors | no two lanes' words overlap, and only this thread has the memory | `workgroups` |
//! | an index is presumed regular | nothing: that is tested at run time | `indices` |
//! | a private variable becomes values | a stray index finds the bits that memory would hold | `addresses` |
//! | a load is shared, or leaves a loop | no binding that is written overlaps its memory | `aliasing` |
//! | neighbouring accesses are joined | nothing between them writes, or reads what they write | `memory`, `aliasing` |
//! | gangs run in order, and hold several workgroups | no loop waits for another invocation | `polling` |
//! | a branch is kept, or a value is a scalar | the shape analysis calls it uniform | `statements` |
//! | a short conditional runs both arms | they are pure, and every primitive is total | `expressions` |
//! | a division is a product | the reciprocal is exact up to the dividend's bound | `expressions`, `division` |
//!
//! Two things are assumed that Vulkan also leaves undefined, and are not tried. An access through a device address
//! stays with the allocation that the address was in, however far its indices lead. And a uniform buffer or a sampled
//! image is not written during the dispatch through an address or through an array of descriptors.

mod analysis;
mod code;
mod compile;
mod context;
mod flatten;
mod kernel;
mod lanes;
mod passes;
mod regalloc;
mod resources;
mod run;
mod target;
#[cfg(test)]
mod tests;
mod vectorize;

use std::sync::{Arc, Mutex, PoisonError};

use spirkit_ir::Shader;
use spirkit_runtime::{Bindings, Dispatch, Kernel, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;

use compile::Pipeline;
pub use compile::Stage;
use resources::{Interface, Variant};
use run::Program;
pub use target::InstructionSet;

/// How many variants of one shader are kept. Past it, the oldest is dropped.
const MAX_VARIANTS: usize = 64;

/// Whether there is a target for this CPU. On a system where generated code has never run, it must be asked for.
pub fn is_supported() -> bool {
    let is_tried = cfg!(any(target_os = "linux", all(unix, target_arch = "x86_64")));
    let is_wanted = is_tried || std::env::var_os("SPIRKIT_TARGET").is_some();
    is_wanted && InstructionSet::ALL.into_iter().any(InstructionSet::is_available)
}

/// A shader that is compiled at its first dispatch, and again for each new set of image formats and samplers.
pub struct Jit {
    shader: Arc<Shader>,
    options: KernelOptions,
    instruction_set: InstructionSet,
    interface: Interface,
    programs: Mutex<Vec<Arc<Program>>>,
}

impl Jit {
    /// `shader` has been through [`spirkit_ir::prepare`].
    pub fn new(shader: Arc<Shader>, options: KernelOptions) -> Result<Self, Diagnostic> {
        let instruction_set = InstructionSet::chosen().map_err(Diagnostic::error)?;
        if !KernelOptions::SUBGROUP_SIZES.contains(&options.subgroup_size) {
            return Err(Diagnostic::error(format!("subgroups of {} are not supported", options.subgroup_size)));
        }
        Ok(Self { interface: Interface::of(&shader), shader, options, instruction_set, programs: Mutex::default() })
    }

    /// Compiles now what a dispatch with these bindings would.
    pub fn compile(&self, bindings: &Bindings) -> Result<(), Diagnostic> {
        self.program(bindings, 0).map(drop)
    }

    pub fn emit(&self, bindings: &Bindings, stage: Stage) -> Result<String, Diagnostic> {
        self.pipeline(&self.interface.variant(bindings, 0)).emit(stage).map_err(|diagnostic| *diagnostic)
    }

    fn pipeline<'a>(&'a self, variant: &'a Variant) -> Pipeline<'a> {
        Pipeline {
            shader: &self.shader,
            variant,
            subgroup_size: self.options.subgroup_size,
            instruction_set: self.instruction_set,
        }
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
