//! The checker: an observer on the interpreter that finds what the specifications leave undefined.

mod accept;
mod bounds;
mod clamps;
mod control;
mod coverage;
mod footprint;
mod holes;
mod kind;
mod monitor;
mod names;
mod race;
mod report;
mod taint;
mod totals;
mod undefined;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use accept::{Acceptance, Spot};
pub use clamps::Clamps;
pub(crate) use clamps::is_from_wgsl;
pub use coverage::Coverage;
pub use footprint::Footprint;
pub use kind::{Kind, Level, Levels};
pub use report::{Finding, Report};
use spirkit_ir::{Shader, Space};
use spirkit_runtime::{Dispatch, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;
pub use totals::Totals;

use self::footprint::Footprints;
use self::monitor::Monitor;
use self::names::Context;
use self::race::RaceState;
use self::report::Findings;
use crate::machine::Run;
use crate::probe::Probing;
use crate::program::Program;
use crate::{Interpreter, Schedule};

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
        }
    }
}

/// A compute shader, ready to be run under observation.
#[derive(Debug)]
pub struct Checker {
    interpreter: Interpreter,
    options: CheckOptions,
}

impl Checker {
    /// The shader must have been through [`spirkit_ir::prepare`], for the same subgroup size.
    pub fn new(shader: Arc<Shader>, kernel: KernelOptions, options: CheckOptions) -> Result<Self, Diagnostic> {
        let CheckOptions { levels, clamps, portability, schedule, .. } = options;
        let probing =
            Probing { levels: Some(levels), clamps, portability, is_contrary: schedule.is_contrary, trace: false };
        Ok(Self { interpreter: Interpreter::with_probes(shader, kernel, probing)?, options })
    }

    /// Runs a dispatch, with the effects that it has on any engine.
    ///
    /// Workgroups that cannot learn of each other are shared out among the threads: if they race in one order they do
    /// in all. The others take turns on one thread, so that their order is the checker's own.
    pub fn check(&self, dispatch: &Dispatch<'_>) -> Result<Report, Diagnostic> {
        let (Interpreter { shader, program, .. }, options) = (&self.interpreter, &self.options);
        let resources = &self.interpreter.resources(dispatch)?;
        let context = Context { shader, program, resources, options };
        let is_serial = program.communicates || options.schedule != Schedule::default();
        let mut run = Run::new(program, resources);
        run.schedule = options.schedule;
        if is_serial {
            run.most_residents = most_residents(program).min(dispatch.group_count()).max(1) as usize;
        }
        if let (Some(limit), true) = (options.workgroup_time_limit, options.levels.is_on(Kind::Hang)) {
            run.work_limit = (limit.as_secs_f64() * WORK_PER_SECOND) as u64;
        }
        let needs_shadow = [Kind::DataRace, Kind::SameValueRace, Kind::AtomicReset, Kind::UnwrittenOutput];
        let mut races = None;
        if needs_shadow.into_iter().any(|kind| options.levels.is_on(kind)) {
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
        holes::report(context, races, &mut findings);
    }
    let (findings, accepted) = findings.finish();
    let uses_images = program.sites.iter().any(|site| site.space == Space::Image);
    let totals = Totals {
        dispatches: 1,
        accepted: accepted.len() as u64,
        shadow_bytes,
        touched_bytes: footprints.bytes(),
        stopped,
        clamped_texels: uses_images && options.clamps.cover(Space::Image),
        ..totals
    };
    let coverage = if options.coverage { Coverage::of(context, &has_run) } else { Coverage::default() };
    Report {
        findings,
        accepted,
        totals,
        stopped,
        footprints: footprints.into_ranges(),
        coverage,
        levels: options.levels,
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
