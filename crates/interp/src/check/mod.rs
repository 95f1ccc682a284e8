//! The checker: an observer on the interpreter that finds what the specifications leave undefined.

mod accept;
mod baseline;
mod bounds;
mod byte_set;
mod control;
mod coverage;
mod footprint;
mod holes;
mod interpret;
mod monitor;
mod names;
mod policy;
mod race;
mod report;
mod screener;
mod stepping;
mod taint;
mod totals;
mod undefined;

use std::sync::Arc;
use std::time::Duration;

pub use accept::{Acceptance, Spot, Subject};
pub use baseline::{Baseline, Record};
pub use byte_set::{ByteSet, PageBytes};
pub use coverage::Coverage;
pub use footprint::Footprint;
pub use names::Naming;
pub(crate) use race::released_to;
pub(crate) use report::Fault;
pub use report::{Finding, Report};
use spirkit_ir::{Binding, Shader, Space};
use spirkit_runtime::{Dispatch, KernelOptions};
use spirkit_spirv::Diagnostic;
pub(crate) use stepping::{News, SteppedCheck, WorkgroupKnowledge};
pub(crate) use taint::Taints;
pub use totals::Totals;

use self::interpret::{Workgroups, interpret};
use self::names::Context;
use self::report::Findings;
use self::screener::Screener;
use crate::probe::Probing;
use crate::{Clamps, Interpreter, Kind, Level, Levels, Schedule, Screening};

/// About how much [work](crate::machine::Run::work_limit) the checker does in a second.
const WORK_PER_SECOND: f64 = 4e8;

/// What to look for.
#[derive(Clone, Debug)]
pub struct CheckOptions {
    /// Which kinds are errors, which are warnings, and which are not looked for.
    pub levels: Levels,
    /// The findings that do not count, beside those that a comment accepts.
    pub accepted: Arc<[Acceptance]>,
    /// A workgroup that takes more steps than fit in about this time is reported as a hang, and ends the dispatch.
    /// Steps are counted rather than seconds, so that the verdict does not depend on the machine.
    pub workgroup_time_limit: Option<Duration>,
    /// Whether to fill in [`Report::footprints`].
    pub footprints: bool,
    /// Whether to fill in [`Report::coverage`].
    pub coverage: bool,
    /// The indices that the shader's compiler has clamped.
    pub clamps: Clamps,
    /// Whether results that only some devices define count as undefined.
    pub portability: bool,
    /// The order in which invocations run.
    pub schedule: Schedule,
    /// Without it, every dispatch is interpreted.
    pub screening: Option<Screening>,
    /// Whether a dispatch that the screen flags just as it did an earlier one gets the findings of that one, with no
    /// replay. It suits a caller that shows each fault once.
    pub recalls_findings: bool,
    /// For a kernel of a draw: the buffers through which the rasteriser talks to it. Other threads use them meanwhile,
    /// and the kernel's accesses to them are right, so the screen neither saves nor checks them.
    pub exchange: &'static [Binding],
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            levels: Levels::default(),
            accepted: Arc::default(),
            workgroup_time_limit: Some(Duration::from_secs(10)),
            footprints: false,
            coverage: false,
            clamps: Clamps::None,
            portability: false,
            schedule: Schedule::default(),
            screening: None,
            recalls_findings: false,
            exchange: &[],
        }
    }
}

impl CheckOptions {
    /// The most [work](crate::machine::Run::work_limit) that a workgroup may do.
    pub(crate) fn work_limit(&self) -> u64 {
        match self.workgroup_time_limit {
            Some(limit) if self.levels.is_on(Kind::Hang) => (limit.as_secs_f64() * WORK_PER_SECOND) as u64,
            _ => u64::MAX,
        }
    }

    fn needs_shadow_memory(&self) -> bool {
        self.levels.looks_for_races() || self.levels.is_on(Kind::UnwrittenOutput)
    }
}

/// A compute shader, ready to be run under observation.
#[derive(Debug)]
pub struct Checker {
    interpreter: Interpreter,
    options: CheckOptions,
    screener: Screener,
}

impl Checker {
    /// The shader must have been through [`spirkit_ir::prepare`], for the same subgroup size.
    pub fn new(shader: Arc<Shader>, kernel: KernelOptions, options: CheckOptions) -> Result<Self, Diagnostic> {
        let CheckOptions { levels, clamps, portability, schedule, .. } = options;
        let probing = Probing {
            levels: Some(levels),
            clamps,
            portability,
            is_contrary: schedule.is_contrary,
            ..Probing::default()
        };
        let interpreter = Interpreter::with_probes(shader, kernel, probing)?;
        Ok(Self { screener: Screener::new(&interpreter.program), interpreter, options })
    }

    /// Runs a dispatch, with the effects that it has on any engine.
    pub fn check(&self, dispatch: &Dispatch<'_>) -> Result<Report, Diagnostic> {
        self.check_naming(dispatch, None)
    }

    /// The same, with other names for the invocations in its findings.
    pub fn check_naming(&self, dispatch: &Dispatch<'_>, naming: Option<Naming<'_>>) -> Result<Report, Diagnostic> {
        let Interpreter { shader, program } = &self.interpreter;
        let resources = &self.interpreter.resources(dispatch)?;
        let context = Context { shader, program, resources, options: &self.options, naming };
        let observed = match self.options.screening.map(|screening| self.screener.run(context, screening)).transpose() {
            Ok(Some(observed)) => observed,
            declined => {
                let mut observed = interpret(context, Workgroups::All)?;
                observed.totals.unscreened = declined.err();
                observed
            }
        };
        self.screener.note_dispatch(context, &observed);
        Ok(observed.into_report(context))
    }

    /// Screens a dispatch that does the work of many small ones, which have this many invocations in all.
    ///
    /// With `None`, the caller is to put back the [exchange](CheckOptions::exchange), and check the small ones. What they
    /// explain is recalled once `round` has changed, so that no thread's pace decides what is said of a round.
    pub fn check_batch(&self, dispatch: &Dispatch<'_>, invocations: u64, round: u64) -> Option<Report> {
        let Interpreter { shader, program } = &self.interpreter;
        let resources = self.interpreter.resources(dispatch);
        let context = Context { shader, program, resources: &resources.ok()?, options: &self.options, naming: None };
        Some(self.screener.run_batch(context, self.options.screening?, invocations, round)?.into_report(context))
    }
}

/// What was seen of a dispatch, on either engine.
struct Observed<'a> {
    findings: Findings<'a>,
    totals: Totals,
    footprints: Vec<Footprint>,
    coverage: Coverage,
}

impl Observed<'_> {
    fn into_report(self, Context { program, options, .. }: Context<'_>) -> Report {
        let Self { findings, totals, footprints, coverage } = self;
        let (findings, accepted) = findings.finish();
        let uses_images = program.sites.iter().any(|site| site.space == Space::Image);
        let totals = Totals {
            dispatches: 1,
            accepted: accepted.len() as u64,
            touched_bytes: footprints.iter().map(Footprint::bytes).sum(),
            clamped_texels: uses_images && options.clamps.cover(Space::Image),
            ..totals
        };
        let (stopped, levels) = (totals.stopped, options.levels);
        Report { findings, accepted, totals, stopped, footprints, coverage, levels }
    }
}
