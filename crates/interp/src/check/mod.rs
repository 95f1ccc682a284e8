//! The checker: an observer on the interpreter that finds what the specifications leave undefined.

mod accept;
mod baseline;
mod bounds;
mod control;
mod coverage;
mod footprint;
mod holes;
mod monitor;
mod names;
mod policy;
mod race;
mod report;
mod stepping;
mod taint;
mod totals;
mod undefined;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

pub use accept::{Acceptance, Spot};
pub use baseline::{Baseline, Record};
pub use coverage::Coverage;
pub use footprint::Footprint;
pub use names::Naming;
pub(crate) use race::orders_workgroup_memory;
pub use report::{Finding, Report};
use spirkit_ir::{Shader, Space};
use spirkit_runtime::{BufferRange, Dispatch, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;
pub(crate) use stepping::{SteppedCheck, WorkgroupKnowledge};
pub(crate) use taint::Taints;
pub use totals::Totals;

use self::footprint::Footprints;
use self::monitor::Monitor;
use self::names::Context;
use self::policy::Policy;
use self::race::RaceState;
use self::report::Findings;
use crate::machine::Run;
use crate::probe::Probing;
use crate::program::Program;
use crate::screen::{Clean, Declined, Screen};
use crate::{Clamps, Interpreter, Kind, Level, Levels, Schedule, Screening};

/// About how much [work](Run::work_limit) the checker does in a second.
const WORK_PER_SECOND: f64 = 4e8;
/// The most workgroups that may wait for each other, which is about what a large GPU holds.
const MOST_RESIDENTS: u64 = 1024;
/// Fewer do, if together they would take more memory than this.
const RESIDENT_BYTES: u64 = 512 << 20;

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
        }
    }
}

impl CheckOptions {
    /// The most [work](Run::work_limit) that a workgroup may do.
    pub(crate) fn work_limit(&self) -> u64 {
        match self.workgroup_time_limit {
            Some(limit) if self.levels.is_on(Kind::Hang) => (limit.as_secs_f64() * WORK_PER_SECOND) as u64,
            _ => u64::MAX,
        }
    }

    fn needs_shadow_memory(&self) -> bool {
        let kinds = [Kind::DataRace, Kind::SameValueRace, Kind::AtomicReset, Kind::UnwrittenOutput];
        kinds.into_iter().any(|kind| self.levels.is_on(kind))
    }
}

/// A compute shader, ready to be run under observation.
#[derive(Debug)]
pub struct Checker {
    interpreter: Interpreter,
    options: CheckOptions,
    screen: OnceLock<Result<Screen, Declined>>,
    policy: Mutex<Policy>,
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
        Ok(Self { interpreter, options, screen: OnceLock::new(), policy: Mutex::default() })
    }

    /// Runs a dispatch, with the effects that it has on any engine.
    pub fn check(&self, dispatch: &Dispatch<'_>) -> Result<Report, Diagnostic> {
        self.check_naming(dispatch, None)
    }

    /// The same, with other names for the invocations in its findings.
    pub fn check_naming(&self, dispatch: &Dispatch<'_>, naming: Option<Naming<'_>>) -> Result<Report, Diagnostic> {
        let (Interpreter { shader, program }, resources) = (&self.interpreter, &self.interpreter.resources(dispatch)?);
        let context = Context { shader, program, resources, options: &self.options, naming };
        let report = match self.options.screening.map(|screening| self.screen(context, screening)).transpose() {
            Ok(Some(report)) => report,
            declined => {
                let mut report = Self::interpret(context)?;
                report.totals.unscreened = declined.err();
                report
            }
        };
        lock(&self.policy).note_dispatch(report.totals.invocations, report.totals.accesses);
        Ok(report)
    }

    fn screen(&self, context: Context<'_>, screening: Screening) -> Result<Report, Declined> {
        let (Context { shader, program, options, .. }, dispatch) = (context, context.resources.dispatch);
        let invocations = dispatch.group_count().saturating_mul(program.invocations() as u64);
        let budget = if screening.is_eager { u64::MAX } else { lock(&self.policy).budget(program, invocations)? };
        let screen = self.screen.get_or_init(|| Screen::new(shader, program, options)).as_ref().map_err(|&why| why)?;
        let kernel = KernelOptions { subgroup_size: program.subgroup_size };
        let outcome = screen.run(dispatch, kernel, options, screening, budget);
        lock(&self.policy).note_screening(outcome.is_ok());
        let Clean { accesses, shadow_bytes, mut footprints, lines } = outcome?;
        let mut findings = Findings::new(context);
        if options.levels.is_on(Kind::UnwrittenOutput) {
            let of = |range: &BufferRange| footprints.iter().find(|it| Arc::ptr_eq(&it.memory, &range.memory));
            holes::report(context, |range| of(range).map(|it| it.written.clone()).unwrap_or_default(), &mut findings);
        }
        if !options.footprints {
            footprints.clear();
        }
        let totals = Totals { screened: 1, invocations, accesses, shadow_bytes, ..Totals::default() };
        Ok(report(context, findings, totals, footprints, Coverage::of(shader, lines)))
    }

    /// Workgroups that cannot learn of each other are shared out among the threads: if they race in one order they do
    /// in all. The others take turns on one thread, so that their order is the checker's own.
    fn interpret(context: Context<'_>) -> Result<Report, Diagnostic> {
        let (Context { program, resources, options, .. }, dispatch) = (context, context.resources.dispatch);
        let is_serial = program.communicates || options.schedule != Schedule::default();
        let mut run = Run::new(program, resources);
        run.schedule = options.schedule;
        if is_serial {
            run.most_residents = most_residents(program).min(dispatch.group_count()).max(1) as usize;
        }
        run.work_limit = options.work_limit();
        let mut races = None;
        if options.needs_shadow_memory() {
            races = Some(RaceState::new(context, if is_serial { run.most_residents } else { dispatch.pool.threads() }));
        }

        let monitors = Mutex::new(Vec::new());
        let work = |places: &mut dyn Iterator<Item = u64>| {
            let (own, ended) = run.work(places, || Monitor::new(context, races.as_ref()));
            lock(&monitors).extend(own);
            ended
        };
        let ended = match is_serial {
            true => dispatch.pool.run(1, |_| work(&mut (0..dispatch.group_count()))),
            false => dispatch.run_groups(|claims| work(&mut claims.flatten())),
        };
        let stopped = match ended {
            Ok(()) => false,
            Err(KernelError::Cancelled { .. }) => true,
            Err(KernelError::Failed(diagnostic)) => return Err(diagnostic),
        };
        Ok(conclude(context, monitors.into_inner().unwrap_or_else(PoisonError::into_inner), races.as_ref(), stopped))
    }
}

fn most_residents(program: &Program) -> u64 {
    // A register has eight bytes for each lane and a taint, and workgroup memory has its shadow.
    let bytes = 16 * u64::from(program.registers) * program.invocations() as u64 + 16 * program.workgroup_bytes;
    MOST_RESIDENTS.min(RESIDENT_BYTES / bytes.max(1))
}

fn conclude<'a>(
    context: Context<'a>,
    monitors: Vec<Monitor<'a>>,
    races: Option<&RaceState<'_>>,
    stopped: bool,
) -> Report {
    let Context { program, options, .. } = context;
    let (mut findings, mut footprints, mut totals) = (Findings::new(context), Footprints::default(), Totals::default());
    let (mut has_run, mut shadow_bytes) = (vec![false; program.steps.len()], races.map_or(0, RaceState::bytes));
    for monitor in monitors {
        totals.add(monitor.totals());
        shadow_bytes += monitor.totals().shadow_bytes;
        has_run.iter_mut().zip(&monitor.has_run).for_each(|(all, own)| *all |= own);
        findings.merge(monitor.findings);
        footprints.merge(monitor.footprints);
    }
    if stopped {
        findings.stop();
    } else {
        findings.excuse_discarded_reads();
    }
    // After an error, holes are its consequence.
    if let (Some(races), true) = (races, options.levels.is_on(Kind::UnwrittenOutput) && !findings.has_errors()) {
        holes::report(context, |range| races.written(range), &mut findings);
    }
    let mut coverage = Coverage::default();
    if options.coverage {
        coverage = Coverage::of(context.shader, program.lines.iter().map(|&(line, step)| (line, has_run[step])));
    }
    report(context, findings, Totals { shadow_bytes, stopped, ..totals }, footprints.into_ranges(), coverage)
}

fn report(
    context: Context<'_>,
    findings: Findings<'_>,
    totals: Totals,
    footprints: Vec<Footprint>,
    coverage: Coverage,
) -> Report {
    let (Context { program, options, .. }, (findings, accepted)) = (context, findings.finish());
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

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
