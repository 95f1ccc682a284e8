//! The screen: checks that are compiled into a shader, so that a dispatch runs on the JIT.
//!
//! It only tells "certainly clean" from "look closer", and leaves the wording of findings to the interpreter. So it may
//! be too careful, which costs time, but it must flag whatever the interpreter would report.
//!
//! [`inline`] and [`survey`] prepare a shader once. For each dispatch, [`shadow`] lays out the shadow of what is bound,
//! [`instrument`] adds the checks if that layout is new, and [`tally`] reads the shadow afterwards. A dispatch that is
//! flagged gets its memory back and runs again at a greater [`Depth`], which names the [`Suspects`].

mod alarms;
mod checkpoint;
mod inline;
mod instrument;
mod roots;
mod run;
mod shadow;
mod survey;
mod tally;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use spirkit_ir::{Origin, Shader, SourceLine};
use spirkit_runtime::{Dispatch, Kernel, KernelOptions, lock};
use spirkit_spirv::Diagnostic;

use self::alarms::Variables;
pub(crate) use self::alarms::{Alarm, Signal, Suspects, Suspicion};
pub(crate) use self::run::Screened;
use self::run::{Attempt, Ended, Scratch};
use self::shadow::{Plan, Variant};
use self::survey::Survey;
use crate::program::Program;
use crate::{CheckOptions, Kind, Schedule};

/// Past these, a shader is left to the interpreter.
const MOST_INSTRUCTIONS: usize = 1 << 16;
const MOST_NESTING: usize = 64;
const MOST_INVOCATIONS: u32 = 1 << 10;
const MOST_VARIANTS: usize = 16;
/// How long a dispatch may go without progress before the interpreter takes over.
const USUAL_PATIENCE: Duration = Duration::from_millis(400);

/// Why a dispatch is interpreted whole, as a clause about its shader.
pub(crate) type Declined = &'static str;

/// Makes a kernel of a prepared shader.
pub type Compile = fn(Arc<Shader>, KernelOptions) -> Result<Box<dyn Kernel>, Diagnostic>;

/// How the checker is to screen dispatches.
#[derive(Clone, Copy, Debug)]
pub struct Screening {
    /// The engine that runs the screen.
    pub compile: Compile,
    /// What is screened even if it would be interpreted in less time than it takes to compile.
    pub eagerness: Eagerness,
}

/// What is screened whatever that costs, so that the screen can be compared with the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Eagerness {
    /// Nothing.
    Thrifty,
    /// Every dispatch. A small one that is flagged is still interpreted whole.
    Always,
    /// Every dispatch, and one that is flagged again, to find the workgroups that need interpreting.
    Deep,
}

/// How closely a screen looks. Each costs more than the one before, and a shader stays at the deepest that it needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Depth {
    /// It tells whether any check fired, or any invocations share device memory that changes.
    #[default]
    Quick,
    /// It tells which checks fired in which workgroups.
    Locating,
    /// It also tells which sharing of device memory is a race, and has to run on one thread for that.
    Serial,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Scrutiny {
    depth: Depth,
    /// The variables whose values count as undefined when they are read out of bounds.
    followed: Variables,
}

/// What a screen is told of the check that it is part of.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub options: &'a CheckOptions,
    pub compile: Compile,
    /// How much memory is worth saving and shadowing.
    pub most_bytes: u64,
    /// Whether a flagged dispatch that made so many accesses is worth a deeper screen.
    pub is_worth_locating: &'a dyn Fn(u64) -> bool,
    /// Whether a read out of bounds there is an error, since only then is its value followed.
    pub is_stray_an_error: &'a dyn Fn(Origin) -> bool,
}

pub(crate) struct Screen {
    inlined: Shader,
    survey: Survey,
    kernel_options: KernelOptions,
    /// Whether its workgroups can learn of each other, so that their order matters.
    communicates: bool,
    patience: Duration,
    scrutiny: Mutex<Scrutiny>,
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
    interface: Interface,
}

/// How the host talks to a shader with the screen in it.
struct Interface {
    /// The descriptor set of the screen's own buffers.
    set: u32,
    /// Each line of source, with the number of the coverage mark that is set when it runs.
    lines: Vec<(SourceLine, u32)>,
    /// How many words one record of the results has.
    record_words: u32,
    /// What the bits of each workgroup's row stand for.
    signals: Vec<Signal>,
}

impl Screen {
    /// `program` is the interpreter's translation of the shader.
    pub fn new(shader: &Shader, program: &Program, options: &CheckOptions) -> Result<Self, Declined> {
        let has_more_to_find = [Kind::NonFinite, Kind::Imprecise].into_iter().any(|kind| options.levels.is_on(kind));
        if has_more_to_find || options.portability || options.schedule != Schedule::default() {
            return Err("more is looked for than the screen sees");
        }
        if shader.nesting() > MOST_NESTING || program.invocations() > MOST_INVOCATIONS as usize {
            return Err("it is too large");
        }
        let inlined = inline::inline(shader)?;
        // A workgroup that is merely slow would use up its steps on the interpreter, so a busy machine must not send it
        // there. One that waits for another is more likely stuck.
        let patience = match options.workgroup_time_limit {
            Some(limit) if !program.awaits => USUAL_PATIENCE.max(limit / 5),
            _ => USUAL_PATIENCE,
        };
        Ok(Self {
            patience,
            survey: Survey::of(&inlined)?,
            inlined,
            kernel_options: KernelOptions { subgroup_size: program.subgroup_size },
            communicates: program.communicates,
            scrutiny: Mutex::default(),
            variants: Mutex::default(),
            scratch: Scratch::shared(),
        })
    }

    /// Runs the dispatch, or else leaves memory as it was.
    pub fn run(&self, request: Request<'_>) -> Result<Screened, Declined> {
        let Request { dispatch, options, .. } = request;
        let size: u32 = self.inlined.entry.workgroup_size.iter().product();
        if dispatch.group_count().saturating_mul(size.into()) >= 1 << 31 {
            return Err("its invocations cannot be numbered");
        }
        let mut plan = Plan::new(&self.inlined, &self.survey, request)?;
        plan.variant.scrutiny = *lock(&self.scrutiny);
        loop {
            let attempt = Attempt {
                compiled: &*self.compiled(&plan.variant, request)?,
                plan: &plan,
                dispatch,
                options,
                is_serial: self.communicates || plan.variant.scrutiny.depth == Depth::Serial,
                patience: self.survey.has_loops.then_some(self.patience),
            };
            plan.variant.scrutiny = match attempt.run(&self.scratch)? {
                // Such workgroups cannot be replayed apart.
                Ended::Screened(screened) if self.communicates && !screened.suspects.all.is_empty() => {
                    screened.before.restore(dispatch.pool);
                    return Err("a check in it fired, and its workgroups can learn of each other");
                }
                Ended::Screened(screened) => return Ok(screened),
                Ended::Unsure { accesses, .. } if !(request.is_worth_locating)(accesses) => {
                    return Err("a check in it fired");
                }
                Ended::Unsure { needed, .. } => needed,
            };
            *lock(&self.scrutiny) = plan.variant.scrutiny;
        }
    }

    fn compiled(&self, variant: &Variant, request: Request<'_>) -> Compilation {
        let mut variants = lock(&self.variants);
        if let Some((_, compiled)) = variants.iter().find(|(known, _)| known == variant) {
            return compiled.clone();
        }
        variants.retain(|(known, _)| known.scrutiny == variant.scrutiny);
        if variants.len() == MOST_VARIANTS {
            return Err("its buffers overlap in ever new ways");
        }
        let compiled = instrument::instrument(self, variant, request).and_then(|(shader, interface)| {
            debug_assert_eq!(spirkit_ir::verify(&shader).map_err(|error| error.message), Ok(()));
            let kernel = (request.compile)(Arc::new(shader), self.kernel_options);
            Ok(Arc::new(Compiled { kernel: kernel.map_err(|_| "the JIT cannot compile it")?, interface }))
        });
        variants.push((variant.clone(), compiled.clone()));
        compiled
    }
}
