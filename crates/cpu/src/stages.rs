//! Runs the kernels of a graphics pipeline for the rasteriser, and keeps what there is to say of them.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use spirkit_interp::{Finding, Footprint, Kind, Level, Record, Report, Totals};
use spirkit_ir::Shader;
use spirkit_raster::{Invocation, Invocations, Stage, StageKernel};
use spirkit_runtime::{Dispatch, KernelError, KernelOptions, lock};
use spirkit_spirv::Diagnostic;

use crate::{Engine, Kernel, Observed};

/// What has happened in a pipeline's draws since it was last [taken](Stages::take_log).
#[derive(Default)]
pub struct DrawLog {
    /// Why drawing stopped.
    pub failure: Option<(Stage, KernelError)>,
    /// One for each fault: that of the first vertex, or of the first pixel in reading order.
    pub findings: Vec<DrawFinding>,
    pub footprints: Vec<Footprint>,
    pub totals: Totals,
    pub record: Record,
    /// Summed over the threads, if the stages are timed.
    pub compile_time: Duration,
    pub run_time: Duration,
    /// How often it has been taken.
    round: u64,
}

pub struct DrawFinding {
    pub stage: Stage,
    pub finding: Finding,
    rank: [u32; 2],
}

/// An engine for both stages of one pipeline. Clones share a log.
#[derive(Clone)]
pub struct Stages {
    engines: [Engine; 2],
    is_timed: bool,
    log: Arc<Mutex<DrawLog>>,
}

impl Stages {
    /// The engines are for the vertex stage, then for the fragment stage.
    pub fn new(mut engines: [Engine; 2], is_timed: bool) -> Self {
        for engine in &mut engines {
            // One dispatch is only a small part of a draw, so it says nothing of what the whole leaves unwritten.
            if let Engine::Checker(options) = engine {
                options.levels.set(Kind::UnwrittenOutput, Level::Off);
                options.exchange = &spirkit_raster::EXCHANGE;
            }
        }
        Self { engines, is_timed, log: Arc::default() }
    }

    pub fn is_checked(&self) -> bool {
        self.engines.iter().any(|engine| matches!(engine, Engine::Checker(_)))
    }

    pub fn take_log(&self) -> DrawLog {
        let mut shared = lock(&self.log);
        let mut log = std::mem::take(&mut *shared);
        shared.round = log.round + 1;
        log.findings.sort_by_key(|found| (found.stage == Stage::Fragment, found.rank));
        log
    }
}

impl spirkit_raster::Engine for Stages {
    fn load(&self, stage: Stage, kernel: Shader, options: KernelOptions) -> Result<Box<dyn StageKernel>, Diagnostic> {
        let kernel = Kernel::new(&self.engines[stage as usize], Arc::new(kernel), options)?;
        Ok(Box::new(Loaded { kernel, stage, is_timed: self.is_timed, log: self.log.clone() }))
    }

    fn failed(&self, stage: Stage, error: KernelError) {
        lock(&self.log).failure = Some((stage, error));
    }

    fn traces(&self) -> bool {
        self.engines.iter().any(|engine| matches!(engine, Engine::Checker(_) | Engine::Guest(_)))
    }
}

struct Loaded {
    kernel: Kernel,
    stage: Stage,
    is_timed: bool,
    log: Arc<Mutex<DrawLog>>,
}

impl StageKernel for Loaded {
    fn run(&self, dispatch: &Dispatch<'_>, invocations: Invocations<'_>) -> Result<(), KernelError> {
        if !self.is_timed {
            return self.observe(dispatch, invocations);
        }
        let started = Instant::now();
        self.kernel.compile(dispatch)?;
        let compile_time = started.elapsed();
        let outcome = self.observe(dispatch, invocations);
        let run_time = started.elapsed() - compile_time;
        let mut log = lock(&self.log);
        log.compile_time += compile_time;
        log.run_time += run_time;
        outcome
    }

    fn try_untraced(&self, dispatch: &Dispatch<'_>, invocations: u64) -> bool {
        let started = Instant::now();
        let has_run = self.screen(dispatch, invocations);
        if self.is_timed {
            lock(&self.log).run_time += started.elapsed();
        }
        has_run
    }
}

impl Loaded {
    /// Returns whether the checker's screen has run the dispatch, with nothing left to explain.
    fn screen(&self, dispatch: &Dispatch<'_>, invocations: u64) -> bool {
        let Some(checker) = self.kernel.checker() else { return false };
        let round = lock(&self.log).round;
        let Some(report) = checker.check_batch(dispatch, invocations, round) else { return false };
        self.add(report, [0; 2]);
        true
    }

    fn observe(&self, dispatch: &Dispatch<'_>, invocations: Invocations<'_>) -> Result<(), KernelError> {
        if let Some(guest) = self.kernel.as_guest() {
            return guest.dispatch(dispatch, Some(invocations));
        }
        // Shading vertices again does no harm, so nothing has to be put back.
        let lanes = dispatch.group_count() * u64::from(self.kernel.shader.entry.workgroup_size[0]);
        if self.stage == Stage::Vertex && self.screen(dispatch, lanes) {
            return Ok(());
        }
        let name =
            |workgroup, index| invocations.get(workgroup, index).map_or("an invocation".into(), |it| it.to_string());
        let mut observed = Observed::default();
        self.kernel.dispatch_naming(dispatch, Some(&name), &mut observed)?;
        let Some(report) = observed.check else { return Ok(()) };
        let stopped = report.stopped;
        let rank = match invocations.get([0; 3], 0) {
            Some(Invocation::Pixel([x, y])) => [y, x],
            Some(Invocation::Vertex { index, instance }) => [instance, index],
            None => [0; 2],
        };
        self.add(report, rank);
        if stopped { Err(KernelError::Cancelled { origin: None }) } else { Ok(()) }
    }

    fn add(&self, report: Report, rank: [u32; 2]) {
        let mut log = lock(&self.log);
        log.totals.add(report.totals);
        log.record.add(&report);
        log.add_footprints(report.footprints);
        for finding in report.findings {
            log.add(DrawFinding { stage: self.stage, finding, rank });
        }
    }
}

impl DrawLog {
    fn add(&mut self, mut new: DrawFinding) {
        let fault = |it: &DrawFinding| (it.stage, it.finding.kind, it.finding.diagnostic().location);
        let Some(known) = self.findings.iter_mut().find(|known| fault(known) == fault(&new)) else {
            return self.findings.push(new);
        };
        if new.rank < known.rank {
            std::mem::swap(known, &mut new);
        }
        known.finding.count += new.finding.count;
    }

    fn add_footprints(&mut self, footprints: Vec<Footprint>) {
        for new in footprints {
            match self.footprints.iter_mut().find(|known| Arc::ptr_eq(&known.memory, &new.memory)) {
                Some(known) => known.add(new),
                None => self.footprints.push(new),
            }
        }
    }
}
