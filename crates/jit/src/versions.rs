//! Decides when a shader is worth compiling again, for the [parameters](crate::kernel::Parameter) of its dispatches.
//!
//! General code serves any dispatch and is made quickly. Specialised code is faster and takes longer to make, and a
//! program may never repeat the values that it was made for. So a shader gets a few *guesses*, for dispatches that look
//! long: its first, and those whose values come a second time. Any other version is *earned*, by dispatches that have
//! run several times as long as compiling takes. Two kinds of candidate collect that time: each recent set of values as
//! a whole, and those parameters that have never changed.
//!
//! All versions give the same results.

use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;
use spirkit_runtime::Dispatch;
use spirkit_spirv::Diagnostic;

use crate::resources::Variant;
use crate::run::Program;

const MAX_VERSIONS: usize = 16;
const MAX_GUESSES: u32 = 6;
const MAX_CANDIDATES: usize = 16;
/// How many times as long as a compilation a candidate must have run, to earn one.
const PAYBACK: u32 = 4;
/// Values that come again are only worth a guess if this many of their dispatches take as long as a compilation.
const RECURRENCES: u32 = 64;
/// Brief dispatches keep to general code, which is made again with more effort after this many steps. Each counts as
/// at least a few.
const WORTH_EFFORT: u64 = 1 << 20;
const FEWEST_STEPS: u64 = 1 << 7;

/// When to specialise. The two extremes are for tests and comparisons, and always make their full effort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    WhereItPays,
    Always,
    Never,
}

impl Policy {
    /// The one that `SPIRKIT_SPECIALIZE` names.
    pub(crate) fn chosen() -> Result<Self, String> {
        match std::env::var("SPIRKIT_SPECIALIZE").unwrap_or_default().as_str() {
            "" => Ok(Self::WhereItPays),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            other => Err(format!("SPIRKIT_SPECIALIZE is {other:?}, and must be `always` or `never`")),
        }
    }
}

/// A value for each of a kernel's parameters.
pub type Values = SmallVec<[u32; 32]>;
/// For each of them, its value if that is taken as fixed.
type Fixed = Vec<Option<u32>>;

/// How long a dispatch looks before it has run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Length {
    /// Comparing its parameters would cost more than knowing them saves.
    Brief,
    Short,
    Long,
    /// It alone pays for a compilation.
    Huge,
}

impl Length {
    pub fn of(dispatch: &Dispatch<'_>, steps: u64) -> Self {
        match steps.checked_ilog2() {
            _ if dispatch.pool.is_for_pieces() => Self::Brief,
            Some(22..) => Self::Huge,
            Some(17..) => Self::Long,
            Some(10..) => Self::Short,
            _ => Self::Brief,
        }
    }
}

/// Which parameters a compilation takes as fixed at the values that the dispatch has.
#[derive(Clone)]
pub enum Assume {
    /// And it makes little effort.
    Nothing,
    Everything,
    Only(Fixed),
}

impl Assume {
    /// For a shader's first dispatch.
    pub fn at_first(policy: Policy, length: Length) -> Self {
        match policy {
            Policy::WhereItPays if length < Length::Long => Self::Nothing,
            Policy::WhereItPays | Policy::Always => Self::Everything,
            Policy::Never => Self::Only(Fixed::new()),
        }
    }

    pub fn includes(&self, nth: usize) -> bool {
        match self {
            Self::Nothing => false,
            Self::Everything => true,
            Self::Only(values) => values.get(nth).is_some_and(Option::is_some),
        }
    }
}

/// The programs of one variant.
pub struct Versions {
    pub variant: Variant,
    policy: Policy,
    programs: Vec<Arc<Program>>,
    guesses: u32,
    brief_steps: u64,
    /// How long the slowest compilation took.
    cost: Duration,
    unchanged: Candidate,
    /// The latest last.
    recent: Vec<Candidate>,
}

#[derive(Default)]
struct Candidate {
    values: Fixed,
    /// By dispatches that had these values, in code that assumed less: by all of them, and by the last.
    spent: Duration,
    last: Duration,
}

impl Candidate {
    fn new(values: &[u32]) -> Self {
        Self { values: values.iter().copied().map(Some).collect(), ..Self::default() }
    }
}

pub struct Choice {
    pub program: Arc<Program>,
    /// The dispatch's values, if its time is to be [noted](Versions::note).
    pub watched: Option<Values>,
}

fn holds(fixed: &Fixed, values: &[u32]) -> bool {
    fixed.iter().zip(values).all(|(fixed, &value)| fixed.is_none_or(|fixed| fixed == value))
}

fn count(fixed: &Fixed) -> usize {
    fixed.iter().flatten().count()
}

impl Versions {
    pub fn new(variant: Variant, policy: Policy) -> Self {
        let (programs, guesses, brief_steps, cost, unchanged, recent) = Default::default();
        Self { variant, policy, programs, guesses, brief_steps, cost, unchanged, recent }
    }

    pub fn choose(
        &mut self,
        dispatch: &Dispatch<'_>,
        steps: u64,
        compile: impl Fn(&Variant, &Assume) -> Result<Program, Diagnostic>,
    ) -> Result<Choice, Diagnostic> {
        let length = Length::of(dispatch, steps);
        if self.policy == Policy::WhereItPays
            && length == Length::Brief
            && let Some(mut general) = self.programs.iter().rfind(|program| count(&program.assumed) == 0).cloned()
        {
            let before = self.brief_steps;
            self.brief_steps = before.saturating_add(steps.max(FEWEST_STEPS));
            // The stages of a draw keep their quick code, which is the faster for shaders that sample much.
            if before < WORTH_EFFORT && self.brief_steps >= WORTH_EFFORT && !dispatch.pool.is_for_pieces() {
                let nothing = Assume::Only(Fixed::new());
                general = self.add(dispatch, |variant| compile(variant, &nothing)).unwrap_or(general);
            }
            return Ok(Choice { program: general, watched: None });
        }
        let values = self.programs.first().map(|program| program.values(dispatch)).unwrap_or_default();
        let fitting = self.programs.iter().filter(|program| holds(&program.assumed, &values));
        let mut best = fitting.max_by_key(|program| count(&program.assumed)).cloned();
        let known = best.as_ref().map_or(0, |program| count(&program.assumed));
        let is_exact = best.is_some() && known == values.len();
        if !is_exact && let Some(assume) = self.wanted(&values, known, length) {
            // Unrolling may take specialised code past a limit that general code keeps within.
            best = self.add(dispatch, |variant| compile(variant, &assume)).ok().or(best);
        }
        let program = match best {
            Some(program) => program,
            None => self.add(dispatch, |variant| compile(variant, &Assume::Nothing))?,
        };
        let may_improve = count(&program.assumed) < values.len() && self.programs.len() < MAX_VERSIONS;
        Ok(Choice { program, watched: may_improve.then_some(values) })
    }

    /// What to compile for now, if anything, where the best program so far assumes `known` of the values.
    fn wanted(&mut self, values: &[u32], known: usize, length: Length) -> Option<Assume> {
        if self.programs.len() >= MAX_VERSIONS {
            return None;
        }
        match self.policy {
            Policy::Always => return Some(Assume::Everything),
            Policy::Never => return self.programs.is_empty().then(|| Assume::Only(Fixed::new())),
            Policy::WhereItPays => {}
        }
        if !holds(&self.unchanged.values, values) {
            self.unchanged.spent = Duration::ZERO;
            for (fixed, &value) in self.unchanged.values.iter_mut().zip(values) {
                fixed.take_if(|fixed| *fixed != value);
            }
        }
        let (cost, same) = (self.cost, self.recent.iter_mut().rfind(|candidate| holds(&candidate.values, values)));
        if length >= Length::Long && self.guesses < MAX_GUESSES {
            let guess = if self.guesses == 0 || same.as_ref().is_some_and(|same| same.last * RECURRENCES > cost) {
                Some(Assume::Everything)
            } else {
                (length == Length::Huge && known == 0).then(|| Assume::Only(self.unchanged.values.clone()))
            };
            if guess.is_some() {
                self.guesses += 1;
                return guess;
            }
        }
        let mut candidates = same.into_iter().chain([&mut self.unchanged]);
        let earned =
            candidates.find(|candidate| candidate.spent > PAYBACK * cost && count(&candidate.values) > known)?;
        earned.spent = Duration::ZERO;
        Some(Assume::Only(earned.values.clone()))
    }

    fn add(
        &mut self,
        dispatch: &Dispatch<'_>,
        compile: impl FnOnce(&Variant) -> Result<Program, Diagnostic>,
    ) -> Result<Arc<Program>, Diagnostic> {
        let started = Instant::now();
        let compiled = compile(&self.variant);
        self.cost = self.cost.max(started.elapsed());
        let program = Arc::new(compiled?);
        if self.programs.is_empty() {
            self.unchanged = Candidate::new(&program.values(dispatch));
        }
        self.programs.push(program.clone());
        Ok(program)
    }

    /// Notes how long a dispatch took that more specialised code might have served.
    pub fn note(&mut self, values: &[u32], time: Duration) {
        let mut candidate = match self.recent.iter().rposition(|candidate| holds(&candidate.values, values)) {
            Some(at) => self.recent.remove(at),
            None => Candidate::new(values),
        };
        (candidate.spent, candidate.last) = (candidate.spent + time, time);
        self.unchanged.spent += time;
        if self.recent.len() == MAX_CANDIDATES {
            self.recent.remove(0);
        }
        self.recent.push(candidate);
    }
}
