//! Runs commands.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_interp::{Checker, Kind, Level};
use spirkit_ir::Origin;
use spirkit_runtime::{AddressSpace, Dispatch, Kernel, KernelError, Pool};
use spirkit_spirv::{Diagnostic, Location, Severity};

use super::engine::Runner;
use super::hazards::{Access, Hazards};
use super::watchdog::{Reason, Watchdog};
use super::{Command, Engine, Groups, Launch, Lost, Queue, Recording, Transfer};
use crate::dump::Dump;
use crate::object::Object;
use crate::output::{self, Event};
use crate::pipeline::Pipeline;
use crate::{Options, lock};

pub struct Executor {
    pub options: Arc<Options>,
    pub addresses: Mutex<Arc<AddressSpace>>,
    pub watchdog: Watchdog,
    pool: Pool,
    /// Only when missing barriers are looked for.
    hazards: Option<Mutex<Hazards>>,
    /// A fault is shown once, however many dispatches have it.
    shown: Mutex<FxHashSet<Fault>>,
    /// How many dispatches of each name were up for dumping.
    dumped: Mutex<FxHashMap<Arc<str>, u64>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Fault {
    InShader { pipeline: Arc<str>, kind: Kind, places: Vec<Location> },
    Between(Arc<str>, Arc<str>),
}

impl Executor {
    pub fn new(options: Arc<Options>) -> Self {
        Self {
            addresses: Mutex::default(),
            watchdog: Watchdog::new(options.timeout),
            pool: options.threads.map_or_else(Pool::default, Pool::new),
            hazards: (options.check && options.levels.get(Kind::MissingBarrier) != Level::Off).then(Mutex::default),
            shown: Mutex::default(),
            dumped: Mutex::default(),
            options,
        }
    }

    /// `synchronized` says that a semaphore or the host orders this work after earlier work.
    pub fn run(&self, queue: &Queue, work: &[Arc<Recording>], synchronized: bool) -> Result<(), Lost> {
        if let Some(hazards) = self.hazards.as_ref().filter(|_| synchronized) {
            *lock(hazards) = Hazards::default();
        }
        for command in work.iter().flat_map(|recording| &recording.commands) {
            match command {
                Command::Dispatch(launch) => self.dispatch(launch)?,
                Command::Transfer(transfer) => self.transfer(transfer),
                Command::Barrier(barrier) => self.hazards.iter().for_each(|hazards| lock(hazards).pass(barrier)),
                Command::SetEvent(event, is_set) => event.set(queue, *is_set),
                Command::WaitEvent(event) => queue.wait(u64::MAX, || event.is_set()).map_err(|_| Lost)?,
                Command::Timestamp(pool, query) => {
                    pool.stamp(*query);
                    queue.announce();
                }
                Command::ResetQueries(pool, queries) => pool.reset(queries.clone()),
                Command::CopyQueries { pool, queries, to, stride, flags } => {
                    pool.results(queries.clone(), *stride, *flags, |offset, bytes| _ = to.span().write(offset, bytes));
                }
            }
        }
        Ok(())
    }

    fn transfer(&self, transfer: &Transfer) {
        transfer.run(&self.pool);
        if self.hazards.is_some() {
            match transfer {
                Transfer::Copy { from, to } => self.order("a copy".into(), &[Access::read(from), Access::write(to)]),
                Transfer::Fill { to, .. } => self.order("a fill".into(), &[Access::write(to)]),
                _ => 0,
            };
        }
    }

    fn dispatch(&self, launch: &Launch) -> Result<(), Lost> {
        let (pipeline, bindings) = (&*launch.pipeline, launch.bindings());
        let addresses = lock(&self.addresses).clone();
        let dispatch = Dispatch {
            groups: launch.groups(),
            base_group: launch.base_group,
            bindings: &bindings,
            addresses: &addresses,
            cancel: &self.watchdog.cancel,
            printer: Some(&|text| output::note(text.strip_suffix('\n').unwrap_or(text))),
            pool: &self.pool,
        };
        let failed = |why| lose(pipeline, why);
        let preparing = self.options.has_summary().then(Instant::now);
        let engine = match pipeline.engine.get() {
            Some(engine) => engine,
            None => {
                let engine = Engine::new(pipeline, &self.options).map_err(failed)?;
                pipeline.engine.get_or_init(|| engine)
            }
        };
        if self.options.profile || self.options.timeout.is_some() {
            engine.compile(&bindings).map_err(failed)?;
        }
        let compile = preparing.map(|started| started.elapsed());
        let dump = self.begin_dump(pipeline, engine, &dispatch);
        let running = compile.map(|compile| (compile, Instant::now()));
        let mut repeats = 0;
        let outcome = match &engine.runner {
            Runner::Jit(jit) => self.run_kernel(pipeline, jit, &dispatch),
            Runner::Interpreter(interpreter) => self.run_kernel(pipeline, interpreter, &dispatch),
            Runner::Checker(checker) => self.check(launch, checker, &dispatch, &mut repeats),
        };
        if let Some((compile, started)) = running {
            let (run, checked) = (started.elapsed(), matches!(engine.runner, Runner::Checker(_)));
            output::emit(Event::Dispatch { pipeline: pipeline.name().to_string(), checked, repeats, compile, run });
        }
        outcome.map(|()| dump.into_iter().for_each(Dump::finish))
    }

    fn begin_dump(&self, pipeline: &Object<Pipeline>, engine: &Engine, dispatch: &Dispatch) -> Option<Dump> {
        let root = self.options.dump.as_ref().filter(|_| engine.selected)?;
        let count = *lock(&self.dumped).entry(pipeline.name()).and_modify(|count| *count += 1).or_insert(1);
        (count <= self.options.dump_limit).then(|| Dump::begin(root, pipeline, &engine.shader, dispatch))?
    }

    fn run_kernel(&self, pipeline: &Object<Pipeline>, kernel: &dyn Kernel, dispatch: &Dispatch) -> Result<(), Lost> {
        match self.watchdog.timing(|| kernel.dispatch(dispatch)) {
            Ok(()) => Ok(()),
            Err(KernelError::Failed(why)) => Err(lose(pipeline, why)),
            Err(KernelError::Cancelled { origin }) => Err(self.stopped(pipeline, origin)),
        }
    }

    fn stopped(&self, pipeline: &Object<Pipeline>, origin: Option<Origin>) -> Lost {
        let why = match self.watchdog.reason() {
            Some(Reason::TimedOut(limit)) => hang(format!("after {} s", Duration::as_secs_f64(&limit)))
                .with_help("the device is now lost; if the dispatch only needs longer, raise the timeout"),
            Some(Reason::Interrupted) => hang("after an interrupt".into()).with_help("the device is now lost"),
            Some(Reason::Closed) | None => return Lost,
        };
        lose(pipeline, why.at(origin))
    }

    fn check(&self, launch: &Launch, checker: &Checker, dispatch: &Dispatch, repeats: &mut u64) -> Result<(), Lost> {
        let pipeline = &*launch.pipeline;
        let report = self.watchdog.timing(|| checker.check(dispatch)).map_err(|why| lose(pipeline, why))?;
        for finding in &report.findings {
            let diagnostic = finding.diagnostic();
            let places = diagnostic.related.iter().map(|label| &label.location).chain([&diagnostic.location]);
            let fault =
                Fault::InShader { pipeline: pipeline.name(), kind: finding.kind, places: places.cloned().collect() };
            if lock(&self.shown).insert(fault) {
                output::about(&pipeline.code.module, &pipeline.name(), diagnostic);
            } else {
                *repeats += 1;
            }
        }
        let mut accesses: Vec<_> = report.footprints.iter().flat_map(|it| Access::of_footprint(it, dispatch)).collect();
        if let Groups::Indirect(counts) = &launch.groups {
            accesses.push(Access::read(counts));
        }
        *repeats += self.order(format!("a dispatch of `{}`", pipeline.name()).into(), &accesses);
        if report.stopped { Err(Lost) } else { Ok(()) }
    }

    /// Reports the earlier commands that nothing orders these accesses after. Returns how many it has shown before.
    fn order(&self, command: Arc<str>, accesses: &[Access]) -> u64 {
        let Some(hazards) = &self.hazards else { return 0 };
        let is_error = self.options.levels.get(Kind::MissingBarrier) == Level::Error;
        let mut repeats = 0;
        for hazard in lock(hazards).add(&command, accesses) {
            if lock(&self.shown).insert(Fault::Between(hazard.earlier.clone(), command.clone())) {
                let severity = if is_error { Severity::Error } else { Severity::Warning };
                output::finding(&hazard.diagnostic(severity, &command).into());
            } else {
                repeats += 1;
            }
        }
        repeats
    }
}

fn hang(when: String) -> Diagnostic {
    Diagnostic::error(format!("a dispatch was still running {when}")).with_code(Kind::Hang.name())
}

fn lose(pipeline: &Object<Pipeline>, why: Diagnostic) -> Lost {
    output::about(&pipeline.code.module, &pipeline.name(), why);
    Lost
}
