//! Runs jobs on an engine.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use spirkit_interp::{Record, Totals};
use spirkit_jit::Stage;
use spirkit_job::{Contents, Device, Error, Job, Prepared, RunReport, ShaderStage};
use spirkit_runtime::{Bindings, Deadline, Dispatch, KernelError, KernelOptions, Pool};
use spirkit_spirv::Diagnostic;
use spirkit_spirv::limits::MAX_PRINTED_BYTES;

use crate::memories::Memories;
use crate::{Engine, Kernel, Observed};

/// How many kernels a device keeps for later jobs.
const KEPT_KERNELS: usize = 32;

/// The device for an engine. It compiles a shader once, however many jobs use it.
pub struct Cpu {
    engine: Engine,
    pool: Option<Pool>,
    /// The latest first.
    kernels: Mutex<VecDeque<(ShaderStage, Arc<Kernel>)>>,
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
        let texts = loaded.launches.iter().map(|launch| launch.kernel.emit(&launch.bindings, stage));
        Ok(texts.collect::<Result<_, _>>()?)
    }

    fn kernel(&self, stage: &ShaderStage) -> Result<Arc<Kernel>, Error> {
        if let Some((_, kernel)) = lock(&self.kernels).iter().find(|(known, _)| known == stage) {
            return Ok(kernel.clone());
        }
        let subgroup_size = stage.subgroup_size.unwrap_or(KernelOptions::default().subgroup_size);
        if !KernelOptions::SUBGROUP_SIZES.contains(&subgroup_size) {
            let sizes = KernelOptions::SUBGROUP_SIZES;
            return Err(Error::Unsupported(format!("the subgroup size {subgroup_size} is not one of {sizes:?}")));
        }
        let mut shader = stage.lift()?;
        spirkit_ir::prepare(&mut shader, subgroup_size)?;
        let kernel = Arc::new(Kernel::new(&self.engine, Arc::new(shader), KernelOptions { subgroup_size })?);
        let mut kernels = lock(&self.kernels);
        kernels.push_front((stage.clone(), kernel.clone()));
        kernels.truncate(KEPT_KERNELS);
        Ok(kernel)
    }

    fn load<'a>(&'a self, job: &'a Job) -> Result<Loaded<'a>, Error> {
        job.check()?;
        let memories = Memories::new(job)?;
        let (mut launches, mut compile_time) = (Vec::new(), Duration::ZERO);
        for pass in job.passes() {
            let bindings = memories.bind(job, pass)?;
            let started = Instant::now();
            let kernel = self.kernel(&pass.stage)?;
            kernel.compile(&bindings)?;
            compile_time += started.elapsed();
            launches.push(Launch { kernel, bindings, groups: pass.groups });
        }
        Ok(Loaded { device: self, job, memories, launches, compile_time })
    }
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
    launches: Vec<Launch>,
    compile_time: Duration,
}

/// A compute pass that is ready to run.
struct Launch {
    kernel: Arc<Kernel>,
    bindings: Bindings,
    groups: [u32; 3],
}

impl Loaded<'_> {
    fn dispatch(&self, launch: &Launch) -> Result<RunReport, Error> {
        let (cancel, printed) = (self.job.interrupt.clone().unwrap_or_default(), Mutex::new(Printed::default()));
        let dispatch = Dispatch {
            addresses: &self.memories.space,
            printer: Some(&|text| lock(&printed).push(text)),
            pool: self.device.pool.as_ref().unwrap_or_else(|| Pool::shared()),
            ..Dispatch::new(launch.groups, &launch.bindings, &cancel)
        };
        let deadline = self.job.timeout.map(|limit| Deadline::start(&cancel, limit)).transpose();
        let _deadline = deadline.map_err(|why| Error::Device(format!("cannot start a timer: {why}")))?;

        let (mut observed, started) = (Observed::default(), Instant::now());
        let ended = launch.kernel.dispatch(&dispatch, &mut observed);
        let mut report = RunReport { time: started.elapsed(), ..RunReport::default() };
        match ended {
            Ok(()) => {}
            Err(KernelError::Failed(diagnostic)) => return Err(diagnostic.into()),
            Err(KernelError::Cancelled { origin }) => report.hang(self.job.timeout, origin.into()),
        }
        if let Some(check) = observed.check {
            report.findings.extend(check.findings.iter().map(|finding| finding.diagnostic()));
            report.hung = check.stopped;
            lock(&self.device.totals).add(check.totals);
            lock(&self.device.record).add(&check);
        }
        report.steps = observed.steps.into_iter().map(|(origin, text)| (origin.into(), text)).collect();
        let printed = printed.into_inner().unwrap_or_else(PoisonError::into_inner);
        for (dropped, what) in [(printed.dropped, "printed lines"), (observed.dropped_steps, "steps")] {
            if dropped > 0 {
                report.findings.push(Diagnostic::warning(format!("{dropped} more {what} were dropped")));
            }
        }
        Ok(RunReport { printed: printed.lines, ..report })
    }
}

impl Prepared for Loaded<'_> {
    fn compile_time(&self) -> Duration {
        self.compile_time
    }

    fn run(&mut self) -> Result<RunReport, Error> {
        let mut report = RunReport::default();
        for launch in &self.launches {
            report.append(self.dispatch(launch)?);
            if report.hung {
                break;
            }
        }
        Ok(report)
    }

    fn restore(&mut self) -> Result<(), Error> {
        self.memories.fill(self.job);
        Ok(())
    }

    fn read(&mut self) -> Result<Contents, Error> {
        Ok(self.memories.contents(self.job))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bounded, since a loop may print for ever.
#[derive(Default)]
struct Printed {
    lines: Vec<String>,
    bytes: usize,
    dropped: u64,
}

impl Printed {
    fn push(&mut self, text: &str) {
        self.bytes += size_of::<String>() + text.len();
        if self.bytes <= MAX_PRINTED_BYTES {
            self.lines.push(text.into());
        } else {
            self.dropped += 1;
        }
    }
}
