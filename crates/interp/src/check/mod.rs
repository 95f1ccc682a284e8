//! The checker: an observer on the interpreter that finds what the specifications leave undefined.

mod bounds;
mod clamps;
mod control;
mod footprint;
mod kind;
mod names;
mod race;
mod report;
mod taint;
mod totals;
mod undefined;
mod watcher;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use clamps::Clamps;
pub use footprint::Footprint;
pub use kind::{Kind, Level, Levels};
pub use report::{Finding, Report};
use spirkit_ir::{Shader, Space};
use spirkit_runtime::{Dispatch, KernelError, KernelOptions};
use spirkit_spirv::Diagnostic;
pub use totals::Totals;

use self::footprint::Footprints;
use self::names::Scene;
use self::race::SharedRaces;
use self::watcher::Watcher;
use crate::Interpreter;
use crate::probe::Probing;

/// What to look for.
#[derive(Clone, Debug)]
pub struct CheckOptions {
    /// Which kinds are errors, which are warnings, and which are not looked for.
    pub levels: Levels,
    /// A workgroup that runs for longer is reported as a hang, and ends the dispatch.
    pub workgroup_time_limit: Option<Duration>,
    /// Whether to fill in [`Report::footprints`].
    pub footprints: bool,
    /// The indices that the shader's compiler has clamped.
    pub clamps: Clamps,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            levels: Levels::default(),
            workgroup_time_limit: Some(Duration::from_secs(10)),
            footprints: false,
            clamps: Clamps::None,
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
        let probing = Probing { levels: Some(options.levels), clamps: options.clamps, trace: false };
        Ok(Self { interpreter: Interpreter::with_probes(shader, kernel, probing)?, options })
    }

    /// Runs a dispatch, with the effects that it has on any engine.
    pub fn check(&self, dispatch: &Dispatch<'_>) -> Result<Report, Diagnostic> {
        let Interpreter { shader, program, .. } = &self.interpreter;
        let resources = &self.interpreter.resources(dispatch)?;
        let scene = Scene { shader, program, resources, options: &self.options };
        let levels = self.options.levels;
        let finds_races = levels.is_on(Kind::DataRace) || levels.is_on(Kind::SameValueRace);
        let races = finds_races.then(|| SharedRaces::new(scene));
        let run = self.interpreter.start(resources);

        let gathered = Mutex::new((Report::new(levels), Footprints::default()));
        let ended = dispatch.run_groups(|claims| {
            let mut watcher = Watcher::new(scene, races.as_ref());
            let ended = run.work(claims, &mut watcher);
            let ((report, footprints), gathered) = (watcher.finish(), &mut *lock(&gathered));
            gathered.0.merge_threads(report);
            gathered.1.merge(footprints);
            ended
        });
        let (mut report, footprints) = gathered.into_inner().unwrap_or_else(PoisonError::into_inner);
        match ended {
            Ok(()) => {}
            Err(KernelError::Cancelled { .. }) => report.stop(),
            Err(KernelError::Failed(diagnostic)) => return Err(diagnostic),
        }
        report.totals.dispatches = 1;
        report.totals.clamped_texels =
            self.options.clamps.cover(Space::Image) && program.sites.iter().any(|site| site.space == Space::Image);
        report.totals.shadow_bytes += races.map_or(0, |races| races.bytes());
        report.totals.touched_bytes = footprints.bytes();
        report.footprints = footprints.into_ranges();
        report.drop_consequences();
        Ok(report)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
