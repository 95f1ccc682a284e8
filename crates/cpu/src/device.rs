//! Runs jobs on an engine.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use spirkit_interp::{Kind, Record, Totals};
use spirkit_jit::Stage;
use spirkit_job::{Command, Contents, Device, DrawPass, Error, Job, Prepared, RunReport, ShaderStage};
use spirkit_raster::{self as raster, Context, Renderer};
use spirkit_runtime::{Bindings, Cancel, Deadline, Dispatch, KernelError, KernelOptions, Pool, lock};
use spirkit_spirv::limits::MAX_PRINTED_BYTES;
use spirkit_spirv::{Diagnostic, Location};

use crate::draw::{Pipeline, ReadyDraw, stage_error};
use crate::memories::Memories;
use crate::{Engine, Kernel, Observed};

/// How many kernels, and how many pipelines, a device keeps for later jobs.
const KEPT_KERNELS: usize = 32;

/// The device for an engine. It compiles a shader once, however many jobs use it.
pub struct Cpu {
    engine: Engine,
    pool: Option<Pool>,
    /// The latest first.
    kernels: Mutex<VecDeque<(ShaderStage, Arc<Kernel>)>>,
    /// Those that no job is using, since each has one log. The latest first.
    pipelines: Mutex<VecDeque<Pipeline>>,
    totals: Mutex<Totals>,
    record: Mutex<Record>,
}

impl Cpu {
    /// With no count of threads it shares the process's pool.
    pub fn new(engine: Engine, threads: Option<usize>) -> Self {
        Self {
            engine,
            pool: threads.map(Pool::new),
            kernels: Mutex::default(),
            pipelines: Mutex::default(),
            totals: Mutex::default(),
            record: Mutex::default(),
        }
    }

    /// What the checker has looked at, in all jobs so far.
    pub fn totals(&self) -> Totals {
        *lock(&self.totals)
    }

    /// What the checker has found and covered, in all jobs so far.
    pub fn record(&self) -> Record {
        lock(&self.record).clone()
    }

    /// The JIT's code for each of a job's commands.
    pub fn emit(&self, job: &Job, stage: Stage) -> Result<String, Error> {
        let loaded = self.load(job)?;
        let texts = loaded.steps.iter().map(|step| match step {
            Step::Dispatch(launch) => {
                Ok(launch.kernel.emit(&Dispatch::new(launch.groups, &launch.bindings, &Cancel::default()), stage)?)
            }
            Step::Draw(_) => Err(Error::Unsupported("only the code of a compute shader can be shown".into())),
        });
        texts.collect()
    }

    fn kernel(&self, stage: &ShaderStage) -> Result<Arc<Kernel>, Error> {
        if let Some((_, kernel)) = lock(&self.kernels).iter().find(|(known, _)| known == stage) {
            return Ok(kernel.clone());
        }
        let options = kernel_options(stage)?;
        let mut shader = self.engine.lift(stage)?;
        spirkit_ir::prepare(&mut shader, options.subgroup_size)?;
        let kernel = Arc::new(Kernel::new(&self.engine, Arc::new(shader), options)?);
        let mut kernels = lock(&self.kernels);
        kernels.push_front((stage.clone(), kernel.clone()));
        kernels.truncate(KEPT_KERNELS);
        Ok(kernel)
    }

    fn pipeline(&self, pass: &DrawPass) -> Result<Pipeline, Error> {
        let mut kept = lock(&self.pipelines);
        if let Some(pipeline) = kept.iter().position(|it| it.serves(pass)).and_then(|at| kept.remove(at)) {
            return Ok(pipeline);
        }
        drop(kept);
        Pipeline::new(&self.engine, kernel_options(pass.fragment.as_ref().unwrap_or(&pass.vertex))?, pass)
    }

    fn keep(&self, pipeline: Pipeline) {
        // A debugger follows each draw from its own start.
        if !matches!(self.engine, Engine::Guest(_)) {
            let mut kept = lock(&self.pipelines);
            kept.push_front(pipeline);
            kept.truncate(KEPT_KERNELS);
        }
    }

    fn load<'a>(&'a self, job: &'a Job) -> Result<Loaded<'a>, Error> {
        job.check()?;
        let memories = Memories::new(job)?;
        let (mut steps, mut compile_time) = (Vec::new(), Duration::ZERO);
        for command in &job.commands {
            let bindings = memories.bind(job, command)?;
            let started = Instant::now();
            steps.push(match command {
                Command::Dispatch(pass) => {
                    let kernel = self.kernel(&pass.stage)?;
                    kernel.compile(&Dispatch::new(pass.groups, &bindings, &Cancel::default()))?;
                    Step::Dispatch(Launch { kernel, bindings, groups: pass.groups })
                }
                Command::Draw(pass) => {
                    Step::Draw(Box::new(ReadyDraw::new(self.pipeline(pass)?, (job, &memories), pass, bindings)?))
                }
            });
            compile_time += started.elapsed();
        }
        Ok(Loaded { device: self, job, memories, steps, compile_time, renderer: Renderer::default() })
    }

    fn pool(&self) -> &Pool {
        self.pool.as_ref().unwrap_or_else(|| Pool::shared())
    }
}

fn kernel_options(stage: &ShaderStage) -> Result<KernelOptions, Error> {
    let subgroup_size = stage.subgroup_size.unwrap_or(KernelOptions::default().subgroup_size);
    if !KernelOptions::SUBGROUP_SIZES.contains(&subgroup_size) {
        let sizes = KernelOptions::SUBGROUP_SIZES;
        return Err(Error::Unsupported(format!("the subgroup size {subgroup_size} is not one of {sizes:?}")));
    }
    Ok(KernelOptions { subgroup_size })
}

impl Device for Cpu {
    fn name(&self) -> String {
        self.engine.name().into()
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        let [least, .., greatest] = KernelOptions::SUBGROUP_SIZES;
        least..=greatest
    }

    fn prepare<'a>(&'a self, job: &'a Job) -> Result<Box<dyn Prepared + 'a>, Error> {
        Ok(Box::new(self.load(job)?))
    }
}

/// A job that is ready to run.
struct Loaded<'a> {
    device: &'a Cpu,
    job: &'a Job,
    memories: Memories,
    steps: Vec<Step>,
    compile_time: Duration,
    renderer: Renderer,
}

enum Step {
    Dispatch(Launch),
    Draw(Box<ReadyDraw>),
}

/// A compute pass that is ready to run.
struct Launch {
    kernel: Arc<Kernel>,
    bindings: Bindings,
    groups: [u32; 3],
}

impl Loaded<'_> {
    fn start_deadline(&self, cancel: &Cancel) -> Result<Option<Deadline>, Error> {
        let deadline = self.job.timeout.map(|limit| Deadline::start(cancel, limit)).transpose();
        deadline.map_err(|why| Error::Device(format!("cannot start a timer: {why}")))
    }

    fn note_stop(&self, report: &mut RunReport, cancel: &Cancel, location: Location) {
        if cancel.is_raised() { report.hang(self.job.timeout, location) } else { report.give_up(location) }
    }

    fn dispatch(&self, launch: &Launch) -> Result<RunReport, Error> {
        let cancel = self.job.interrupt.clone().unwrap_or_default();
        let printed = Mutex::new(Printed::default());
        let dispatch = Dispatch {
            addresses: &self.memories.space,
            printer: Some(&|text| lock(&printed).push(text)),
            pool: self.device.pool(),
            ..Dispatch::new(launch.groups, &launch.bindings, &cancel)
        };
        let _deadline = self.start_deadline(&cancel)?;

        let (mut observed, started) = (Observed::default(), Instant::now());
        let vertex = |[index, instance, _]: [u32; 3], _| raster::Invocation::Vertex { index, instance }.to_string();
        let of_vertices = self.job.passes().any(|pass| pass.stage.runs_alone);
        let ended = launch.kernel.dispatch_naming(&dispatch, of_vertices.then_some(&vertex), &mut observed);
        let mut report = RunReport { time: started.elapsed(), ..RunReport::default() };
        match ended {
            Ok(()) => {}
            Err(KernelError::Failed(diagnostic)) => return Err(diagnostic.into()),
            Err(KernelError::Cancelled { origin }) => self.note_stop(&mut report, &cancel, origin.into()),
        }
        if let Some(check) = observed.check.take() {
            report.findings.extend(check.findings.iter().map(|finding| finding.diagnostic()));
            report.hung = check.stopped;
            lock(&self.device.totals).add(check.totals);
            lock(&self.device.record).add(&check);
        }
        note_steps(&mut report, observed);
        lock(&printed).move_to(&mut report);
        Ok(report)
    }

    fn draw(&self, draw: &ReadyDraw, renderer: &mut Renderer) -> Result<RunReport, Error> {
        let cancel = self.job.interrupt.clone().unwrap_or_default();
        let printed = Mutex::new(Printed::default());
        // Pixels that write to memory may race, and the reference engine should give the same answer each time.
        let is_serial = matches!(self.device.engine, Engine::Interpreter) && draw.pipeline.has_side_effects();
        let alone = is_serial.then(|| Pool::new(1));
        let context = Context {
            pool: alone.as_ref().unwrap_or(self.device.pool()),
            cancel: &cancel,
            addresses: &self.memories.space,
            printer: Some(&|text| lock(&printed).push(text)),
        };
        let _deadline = self.start_deadline(&cancel)?;

        let started = Instant::now();
        let ended = draw.pass().finish(renderer, context);
        let (time, log) = (started.elapsed(), draw.pipeline.stages.take_log());
        let mut report = RunReport { time, ..RunReport::default() };
        let (stage, origin) = match log.failure {
            Some((stage, KernelError::Failed(why))) => return Err(stage_error(stage, why)),
            Some((stage, KernelError::Cancelled { origin })) => (stage, origin),
            None => (raster::Stage::Vertex, None),
        };
        // The checker has its own finding for being stopped.
        if ended.is_err() && !log.findings.iter().any(|found| found.finding.kind == Kind::Hang) {
            self.note_stop(&mut report, &cancel, origin.into());
        }
        if stage == raster::Stage::Fragment {
            report.fragment_findings.append(&mut report.findings);
        }
        report.hung = ended.is_err();
        for found in log.findings {
            match found.stage {
                raster::Stage::Vertex => report.findings.push(found.finding.diagnostic()),
                raster::Stage::Fragment => report.fragment_findings.push(found.finding.diagnostic()),
            }
        }
        // However many kernels a draw ran, it counts once.
        let mut totals = log.totals;
        totals.screened /= totals.dispatches.max(1);
        totals.dispatches = totals.dispatches.min(1);
        lock(&self.device.totals).add(totals);
        lock(&self.device.record).merge(&log.record);
        if let Some(tracer) = &draw.pipeline.tracer {
            note_steps(&mut report, tracer.take_observed());
        }
        lock(&printed).move_to(&mut report);
        Ok(report)
    }
}

fn note_steps(report: &mut RunReport, observed: Observed) {
    report.steps = observed.steps.into_iter().map(|(origin, text)| (origin.into(), text)).collect();
    note_dropped(report, observed.dropped_steps, "steps");
}

fn note_dropped(report: &mut RunReport, dropped: u64, what: &str) {
    if dropped > 0 {
        report.findings.push(Diagnostic::warning(format!("{dropped} more {what} were dropped")));
    }
}

impl Prepared for Loaded<'_> {
    fn compile_time(&self) -> Duration {
        self.compile_time
    }

    fn run(&mut self) -> Result<RunReport, Error> {
        let mut report = RunReport::default();
        let mut renderer = std::mem::take(&mut self.renderer);
        for step in &self.steps {
            report.append(match step {
                Step::Dispatch(launch) => self.dispatch(launch)?,
                Step::Draw(draw) => self.draw(draw, &mut renderer)?,
            });
            if report.hung {
                break;
            }
        }
        self.renderer = renderer;
        Ok(report)
    }

    fn restore(&mut self) -> Result<(), Error> {
        self.memories.restore(self.job);
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Contents, Error> {
        for step in self.steps {
            if let Step::Draw(draw) = step {
                self.device.keep(draw.pipeline);
            }
        }
        Ok(self.memories.into_contents(self.job))
    }
}

/// Bounded, since a loop may print for ever.
#[derive(Default)]
struct Printed {
    lines: Vec<String>,
    bytes: usize,
    dropped: u64,
}

impl Printed {
    fn move_to(&mut self, report: &mut RunReport) {
        report.printed.append(&mut self.lines);
        note_dropped(report, self.dropped, "printed lines");
    }

    fn push(&mut self, text: &str) {
        self.bytes += size_of::<String>() + text.len();
        if self.bytes <= MAX_PRINTED_BYTES {
            self.lines.push(text.into());
        } else {
            self.dropped += 1;
        }
    }
}
