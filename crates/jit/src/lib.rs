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
//! | sizes and push constants become constants | each dispatch compares them with those that its code was made for | `versions` |
//! | a loop's counter has a bound | the loop's first test stops it, and nothing before that relies on the bound | `versions` |
//! | a thread keeps a tally of its atomics | nothing reads the buffer, through this binding or another | `versions` |
//! | gangs run in order, and hold several workgroups | no loop waits for another invocation | `polling` |
//! | a branch is kept, or a value is a scalar | the shape analysis calls it uniform | `statements` |
//! | a short conditional runs both arms | they are pure, and every primitive is total | `expressions` |
//! | a field of bits is taken from where it first lay | each step on the way only moved it | `fields` |
//! | a division is a product | the reciprocal is exact up to the dividend's bound | `expressions`, `division` |
//!
//! Two things are assumed that Vulkan also leaves undefined, and are not tried. An access through a device address
//! stays with the allocation that the address was in, however far its indices lead. And a uniform buffer or a sampled
//! image is not written during the dispatch through an address or through an array of descriptors.

mod analysis;
mod code;
mod compile;
mod contest;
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
mod versions;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use spirkit_ir::Shader;
use spirkit_runtime::{Dispatch, Kernel, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;

use compile::Pipeline;
pub use compile::Stage;
use resources::{Interface, Variant};
pub use target::InstructionSet;
pub use versions::Policy;
use versions::{Assume, Choice, Length, Versions};

/// How many variants of one shader are kept. Past it, the oldest is dropped.
const MAX_VARIANTS: usize = 64;

/// Whether there is a target for this CPU.
pub fn is_supported() -> bool {
    InstructionSet::ALL.into_iter().any(InstructionSet::is_available)
}

/// A shader that is compiled at its first dispatch, again for each new set of image formats and samplers, and again
/// for the sizes and push constants that it often runs with.
pub struct Jit {
    shader: Arc<Shader>,
    options: KernelOptions,
    instruction_set: InstructionSet,
    policy: Policy,
    interface: Interface,
    variants: Mutex<Vec<Versions>>,
}

impl Jit {
    /// `shader` has been through [`spirkit_ir::prepare`].
    pub fn new(shader: Arc<Shader>, options: KernelOptions) -> Result<Self, Diagnostic> {
        let instruction_set = InstructionSet::chosen().map_err(Diagnostic::error)?;
        if !KernelOptions::SUBGROUP_SIZES.contains(&options.subgroup_size) {
            return Err(Diagnostic::error(format!("subgroups of {} are not supported", options.subgroup_size)));
        }
        let (policy, interface) = (Policy::chosen().map_err(Diagnostic::error)?, Interface::of(&shader));
        Ok(Self { shader, options, instruction_set, policy, interface, variants: Mutex::default() })
    }

    /// In place of the one that the environment names.
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Compiles now what this dispatch would.
    pub fn compile(&self, dispatch: &Dispatch<'_>) -> Result<(), Diagnostic> {
        self.choose(&self.variant(dispatch), dispatch).map(drop)
    }

    /// The code that this dispatch would get if it were the first.
    pub fn emit(&self, dispatch: &Dispatch<'_>, stage: Stage) -> Result<String, Diagnostic> {
        let assume = Assume::at_first(self.policy, Length::of(dispatch, self.steps(dispatch)));
        self.pipeline(&self.variant(dispatch), dispatch, &assume).emit(stage).map_err(|diagnostic| *diagnostic)
    }

    fn variant(&self, dispatch: &Dispatch<'_>) -> Variant {
        let ends =
            dispatch.base_group.iter().zip(dispatch.groups).map(|(&base, count)| u64::from(base) + u64::from(count));
        self.interface.variant(dispatch.bindings, ends.max().unwrap_or(0))
    }

    /// A rough measure of a dispatch's work.
    fn steps(&self, dispatch: &Dispatch<'_>) -> u64 {
        dispatch.group_count().saturating_mul(self.interface.steps_of_a_workgroup)
    }

    fn pipeline<'a>(&'a self, variant: &'a Variant, dispatch: &'a Dispatch<'a>, assume: &'a Assume) -> Pipeline<'a> {
        let (subgroup_size, instruction_set) = (self.options.subgroup_size, self.instruction_set);
        Pipeline { shader: &self.shader, variant, dispatch, assume, rival: None, subgroup_size, instruction_set }
    }

    fn variants(&self) -> MutexGuard<'_, Vec<Versions>> {
        self.variants.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn choose(&self, variant: &Variant, dispatch: &Dispatch<'_>) -> Result<Choice, Diagnostic> {
        let mut variants = self.variants();
        let at = variants.iter().rposition(|versions| versions.variant == *variant).unwrap_or_else(|| {
            if variants.len() == MAX_VARIANTS {
                variants.remove(0);
            }
            variants.push(Versions::new(variant.clone(), self.policy));
            variants.len() - 1
        });
        variants[at].choose(dispatch, self.steps(dispatch), |variant, assume, rival| {
            Pipeline { rival, ..self.pipeline(variant, dispatch, assume) }.compile().map_err(|diagnostic| *diagnostic)
        })
    }
}

impl Kernel for Jit {
    fn dispatch(&self, dispatch: &Dispatch<'_>) -> Result<(), KernelError> {
        let variant = self.variant(dispatch);
        let Choice { program, watched } = self.choose(&variant, dispatch)?;
        let Some(watch) = watched else { return program.run(dispatch) };
        let started = Instant::now();
        program.run(dispatch)?;
        if let Some(versions) = self.variants().iter_mut().rfind(|versions| versions.variant == variant) {
            versions.note(&watch, started.elapsed());
        }
        Ok(())
    }
}
