//! The screen: checks that are compiled into a shader, so that a clean dispatch runs on the JIT.
//!
//! It only tells "certainly clean" from "look closer". A dispatch that it flags, or that it does not model, gets its
//! memory back and is run on the interpreter, which alone words findings. So the screen may be too careful, which costs
//! time, but it must flag whatever the interpreter would report.
//!
//! [`inline`] and [`survey`] prepare a shader once. For each dispatch, [`shadow`] lays out the shadow of what is bound,
//! [`instrument`] adds the checks if that layout is new, and [`tally`] reads the shadow afterwards.

mod inline;
mod instrument;
mod run;
mod shadow;
mod survey;
mod tally;

use std::sync::{Arc, Mutex};

use spirkit_ir::{Shader, SourceLine};
use spirkit_runtime::{Dispatch, Kernel, KernelOptions};
use spirkit_spirv::Diagnostic;

pub(crate) use self::run::Clean;
use self::run::Scratch;
use self::shadow::{Plan, Variant};
use self::survey::Survey;
use crate::check::lock;
use crate::program::Program;
use crate::{CheckOptions, Kind, Schedule};

/// Past these, a shader is left to the interpreter.
const MOST_INSTRUCTIONS: usize = 1 << 16;
const MOST_NESTING: usize = 64;
const MOST_INVOCATIONS: u32 = 1 << 10;
const MOST_VARIANTS: usize = 8;

/// Why a dispatch was not found clean, as a clause about its shader.
pub(crate) type Declined = &'static str;

/// Makes a kernel of a prepared shader.
pub type Compile = fn(Arc<Shader>, KernelOptions) -> Result<Box<dyn Kernel>, Diagnostic>;

/// How the checker is to screen dispatches.
#[derive(Clone, Copy, Debug)]
pub struct Screening {
    /// The engine that runs the screen.
    pub compile: Compile,
    /// Screens even a dispatch that would be interpreted in less time than it takes to compile.
    pub is_eager: bool,
}

pub(crate) struct Screen {
    inlined: Shader,
    survey: Survey,
    variants: Mutex<Vec<(Variant, Compilation)>>,
    scratch: Arc<Mutex<Scratch>>,
}

impl std::fmt::Debug for Screen {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Screen").finish_non_exhaustive()
    }
}

type Compilation = Result<Arc<Compiled>, Declined>;

struct Compiled {
    kernel: Box<dyn Kernel>,
    set: u32,
    lines: Vec<(SourceLine, u32)>,
    record_words: u32,
}

impl Screen {
    /// `program` is the interpreter's translation of the shader.
    pub fn new(shader: &Shader, program: &Program, options: &CheckOptions) -> Result<Self, Declined> {
        let has_more_to_find = [Kind::NonFinite, Kind::Imprecise].into_iter().any(|kind| options.levels.is_on(kind));
        if has_more_to_find || options.portability || options.schedule != Schedule::default() {
            return Err("more is looked for than the screen sees");
        }
        if program.communicates || program.awaits {
            return Err("its invocations can wait for each other, or learn of other workgroups");
        }
        if shader.nesting() > MOST_NESTING || program.invocations() > MOST_INVOCATIONS as usize {
            return Err("it is too large");
        }
        let inlined = inline::inline(shader)?;
        Ok(Self { survey: Survey::of(&inlined)?, inlined, variants: Mutex::default(), scratch: Scratch::shared() })
    }

    /// Runs the dispatch if it is clean, and otherwise leaves memory as it was. `most_bytes` is how much memory is
    /// worth saving and shadowing for it.
    pub fn run(
        &self,
        dispatch: &Dispatch<'_>,
        kernel: KernelOptions,
        options: &CheckOptions,
        screening: Screening,
        most_bytes: u64,
    ) -> Result<Clean, Declined> {
        let size: u32 = self.inlined.entry.workgroup_size.iter().product();
        if dispatch.base_group != [0; 3] || dispatch.group_count().saturating_mul(size.into()) >= 1 << 31 {
            return Err("its invocations cannot be numbered");
        }
        let plan = Plan::new(&self.inlined, &self.survey, dispatch, options.footprints)?;
        if plan.areas.iter().map(|area| area.range.len).sum::<u64>() > most_bytes {
            return Err("it touches little of the memory that is bound");
        }
        let compiled = self.compiled(&plan.variant, kernel, options, screening.compile)?;
        let wants_runs = options.footprints || options.levels.is_on(Kind::UnwrittenOutput);
        let attempt = run::Attempt { compiled: &compiled, plan: &plan, dispatch, wants_runs };
        attempt.run(&self.scratch, self.survey.has_loops)
    }

    fn compiled(
        &self,
        variant: &Variant,
        kernel: KernelOptions,
        options: &CheckOptions,
        compile: Compile,
    ) -> Compilation {
        let mut variants = lock(&self.variants);
        if let Some((_, compiled)) = variants.iter().find(|(known, _)| known == variant) {
            return compiled.clone();
        }
        if variants.len() == MOST_VARIANTS {
            return Err("its buffers overlap in ever new ways");
        }
        let compiled = instrument::instrument(&self.inlined, &self.survey, variant, options).and_then(|it| {
            let instrument::Instrumented { shader, set, lines, record_words } = it;
            debug_assert_eq!(spirkit_ir::verify(&shader).map_err(|error| error.message), Ok(()));
            let kernel = compile(Arc::new(shader), kernel).map_err(|_| "the JIT cannot compile it")?;
            Ok(Arc::new(Compiled { kernel, set, lines, record_words }))
        });
        variants.push((variant.clone(), compiled.clone()));
        compiled
    }
}
