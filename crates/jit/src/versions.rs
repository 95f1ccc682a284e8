//! Decides when a shader is worth compiling again, for the [parameters](crate::kernel::Parameter) of its dispatches.
//!
//! General code serves any dispatch and is made quickly. Specialised code is faster and takes longer to make, and a
//! program may never repeat the values that it was made for. So a shader gets a few *guesses*, for dispatches that look
//! long: its first, and those whose values come a second time. Any other version is *earned*, by dispatches that have
//! run several times as long as compiling takes. Two kinds of candidate collect that time: each recent set of values as
//! a whole, and those parameters that have never changed.
//!
//! A version that runs for long then has a [`Contest`] of its gangs. All versions give the same results.

use std::sync::Arc;
use std::time::{Duration, Instant};

use smallvec::SmallVec;
use spirkit_runtime::Dispatch;
use spirkit_spirv::Diagnostic;

use crate::analysis::Gang;
use crate::contest::{Contest, Side};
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

/// When to specialise. All but the first are for tests and comparisons: they make their full effort, and hold no contest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    WhereItPays,
    Always,
    Never,
    /// As `Always`, in the last of the gangs that a contest would try.
    Rival,
}

impl Policy {
    /// The one that `SPIRKIT_SPECIALIZE` names.
    pub(crate) fn chosen() -> Result<Self, String> {
        match std::env::var("SPIRKIT_SPECIALIZE").unwrap_or_default().as_str() {
            "" => Ok(Self::WhereItPays),
            "always" => Ok(Self::Always),
            "never" => Ok(Self::Never),
            "rival" => Ok(Self::Rival),
            other => Err(format!("SPIRKIT_SPECIALIZE is {other:?}, and must be `always`, `never` or `rival`")),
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
            Policy::WhereItPays | Policy::Always | Policy::Rival => Self::Everything,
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
    programs: Vec<Contest>,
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
    /// If the dispatch's time is to be [noted](Versions::note).
    pub watched: Option<Watch>,
}

pub struct Watch {
    values: Values,
    version: usize,
    side: Side,
}

/// Compiles a variant, in a rival's gang if one is given.
pub trait Compile: Fn(&Variant, &Assume, Option<Gang>) -> Result<Program, Diagnostic> {}

impl<F: Fn(&Variant, &Assume, Option<Gang>) -> Result<Program, Diagnostic>> Compile for F {}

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

    pub fn choose(&mut self, dispatch: &Dispatch<'_>, steps: u64, compile: impl Compile) -> Result<Choice, Diagnostic> {
        let length = Length::of(dispatch, steps);
        if self.policy == Policy::WhereItPays
            && length == Length::Brief
            && let Some(mut general) = self.programs.iter().rposition(|it| count(&it.holder.assumed) == 0)
        {
            let before = self.brief_steps;
            self.brief_steps = before.saturating_add(steps.max(FEWEST_STEPS));
            // The stages of a draw keep their quick code, which is the faster for shaders that sample much.
            if before < WORTH_EFFORT && self.brief_steps >= WORTH_EFFORT && !dispatch.pool.is_for_pieces() {
                general = self.add(dispatch, &Assume::Only(Fixed::new()), &compile).unwrap_or(general);
            }
            return Ok(Choice { program: self.programs[general].holder.clone(), watched: None });
        }
        let values = self.programs.first().map(|it| it.holder.values(dispatch)).unwrap_or_default();
        let fitting = (0..self.programs.len()).filter(|&version| holds(self.assumed(version), &values));
        let mut best = fitting.max_by_key(|&version| count(self.assumed(version)));
        let known = best.map_or(0, |version| count(self.assumed(version)));
        let is_exact = best.is_some() && known == values.len();
        if !is_exact && let Some(assume) = self.wanted(&values, known, length) {
            // Unrolling may take specialised code past a limit that general code keeps within.
            best = self.add(dispatch, &assume, &compile).ok().or(best);
        }
        let version = match best {
            Some(version) => version,
            None => self.add(dispatch, &Assume::Nothing, &compile)?,
        };
        let is_watched = self.may_specialize(version, &values) || self.programs[version].is_open();
        let holder = self.programs[version].holder.clone();
        let compile_rival = |gang| compile(&self.variant, &Assume::Only(holder.assumed.clone()), Some(gang));
        let (program, side) =
            self.programs[version].next(&values, self.cost, |gang| compile_rival(gang).ok().map(Arc::new));
        Ok(Choice { program, watched: is_watched.then_some(Watch { values, version, side }) })
    }

    fn assumed(&self, version: usize) -> &Fixed {
        &self.programs[version].holder.assumed
    }

    fn may_specialize(&self, version: usize, values: &[u32]) -> bool {
        count(self.assumed(version)) < values.len() && self.programs.len() < MAX_VERSIONS
    }

    /// What to compile for now, if anything, where the best program so far assumes `known` of the values.
    fn wanted(&mut self, values: &[u32], known: usize, length: Length) -> Option<Assume> {
        if self.programs.len() >= MAX_VERSIONS {
            return None;
        }
        match self.policy {
            Policy::Always | Policy::Rival => return Some(Assume::Everything),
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

    /// Gives the new version's number.
    fn add(&mut self, dispatch: &Dispatch<'_>, assume: &Assume, compile: impl Compile) -> Result<usize, Diagnostic> {
        let started = Instant::now();
        let compiled = compile(&self.variant, assume, None);
        self.cost = self.cost.max(started.elapsed());
        let mut program = compiled?;
        if let (Policy::Rival, Some(&last)) = (self.policy, program.rivals.last()) {
            program = compile(&self.variant, assume, Some(last))?;
        }
        if self.programs.is_empty() {
            self.unchanged = Candidate::new(&program.values(dispatch));
        }
        let rivals = if self.policy == Policy::WhereItPays { program.rivals.clone() } else { Vec::new() };
        self.programs.push(Contest::new(Arc::new(program), rivals));
        Ok(self.programs.len() - 1)
    }

    /// Notes how long a dispatch took that other code might have served better.
    pub fn note(&mut self, &Watch { ref values, version, side }: &Watch, time: Duration) {
        // Another thread may have dropped this variant meanwhile, and begun it again.
        let Some(contest) = self.programs.get_mut(version) else { return };
        contest.note(values, side, time);
        if !self.may_specialize(version, values) {
            return;
        }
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
