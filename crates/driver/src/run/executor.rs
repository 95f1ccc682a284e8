//! Runs commands.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use rustc_hash::FxHashMap;
use spirkit_cpu::{Kernel, Observed};
use spirkit_interp::{Kind, Record, Report, Totals};
use spirkit_runtime::{AddressSpace, Dispatch, KernelError, Pool, StandardFloatMode};
use spirkit_spirv::Diagnostic;

use super::drawing::Drawing;
use super::findings::Findings;
use super::portability::Portability;
use super::watchdog::{Reason, Watchdog};
use super::{Command, Compiled, Launch, Lost, Queue, Recording};
use crate::dump::{Dump, Script};
use crate::object::Object;
use crate::output::{self, Call, Notice};
use crate::pipeline::{Pipeline, ShaderStage};
use crate::{Options, lock, os};

pub struct Executor {
    pub options: Arc<Options>,
    pub addresses: Mutex<Arc<AddressSpace>>,
    pub watchdog: Watchdog,
    pub(super) pool: Pool,
    drawing: Mutex<Drawing>,
    /// Only in a check.
    findings: Option<Mutex<Findings>>,
    portability: Option<Portability>,
    /// How many dispatches or draws of each name were up for dumping.
    dumped: Mutex<FxHashMap<Arc<str>, u64>>,
}

impl Executor {
    pub fn new(options: Arc<Options>) -> Self {
        let mut findings = None;
        if options.check {
            findings = Some(Findings::new(&options).into());
        }
        Self {
            addresses: Mutex::default(),
            watchdog: Watchdog::new(options.timeout),
            pool: options.threads.map_or_else(Pool::default, Pool::new),
            drawing: Mutex::default(),
            findings,
            portability: Portability::new(&options),
            dumped: Mutex::default(),
            options,
        }
    }

    pub(super) fn if_checking<R: Default>(&self, note: impl FnOnce(&mut Findings) -> R) -> R {
        self.findings.as_ref().map(|findings| note(&mut lock(findings))).unwrap_or_default()
    }

    /// `follows` is the last batch that a semaphore or the host orders this one after.
    pub fn run(&self, queue: &Queue, work: &[Arc<Recording>], batch: u64, follows: u64) -> Result<(), Lost> {
        // Compiling folds floats, and the program may have set its threads to flush or to trap.
        let _mode = StandardFloatMode::enter();
        self.if_checking(|findings| findings.begin_batch(batch, follows));
        let mut commands = work.iter().flat_map(|recording| &recording.commands);
        let Some(failed) = commands.find(|command| self.command(queue, batch, command).is_err()) else { return Ok(()) };
        if self.options.is_testing {
            [failed].into_iter().chain(commands).for_each(|command| self.pass_over(queue, batch, command));
        }
        Err(Lost)
    }

    /// Under a test runner the device outlives a failure. The rest of the batch does no work, but it still ends its
    /// passes, and sets the queries and events that the program will wait for.
    fn pass_over(&self, queue: &Queue, batch: u64, command: &Command) {
        lock(&self.drawing).abandon_attachments();
        if !matches!(command, Command::Dispatch(_) | Command::Draw(_) | Command::Transfer(_) | Command::WaitEvent(_)) {
            _ = self.command(queue, batch, command);
        }
    }

    fn command(&self, queue: &Queue, batch: u64, command: &Command) -> Result<(), Lost> {
        match command {
            Command::Dispatch(launch) => self.dispatch(launch)?,
            Command::Transfer(transfer) => {
                transfer.run(&self.pool);
                self.if_checking(|findings| findings.transfer(transfer));
            }
            Command::BeginPass(target) => lock(&self.drawing).begin_pass(target),
            Command::Draw(draw) => lock(&self.drawing).draw(self, draw)?,
            Command::ClearAttachment(clear) => lock(&self.drawing).clear(self, clear)?,
            Command::EndPass => lock(&self.drawing).end_pass(self)?,
            Command::Barrier(dependencies) => {
                lock(&self.drawing).flush(self)?;
                self.if_checking(|findings| findings.barrier(dependencies));
            }
            Command::BeginQuery => lock(&self.drawing).begin_query(),
            Command::EndQuery(pool, query) => lock(&self.drawing).end_query(pool, *query),
            Command::Release(memory) => os::release_pages(memory),
            Command::Present(swapchain, number) => swapchain.show(*number),
            Command::SetEvent(event, is_set) => event.set(queue, *is_set, batch),
            Command::WaitEvent(event) => queue.wait(u64::MAX, || event.is_set()).map_err(|_| Lost)?,
            Command::Timestamp(pool, query) => {
                lock(&self.drawing).write_timestamp(self, pool, *query)?;
                queue.announce();
            }
            Command::ResetQueries(pool, queries) => pool.reset(queries.clone()),
            Command::CopyQueries { pool, queries, to, stride, flags } => {
                let mut written = Vec::new();
                pool.results(queries.clone(), *stride, *flags, |offset, bytes| {
                    to.span().write(offset, bytes);
                    written.push(to.slice(offset, bytes.len() as u64));
                });
                self.if_checking(|findings| findings.query_copy(&written));
            }
        }
        Ok(())
    }

    fn dispatch(&self, launch: &Launch) -> Result<(), Lost> {
        let (pipeline, bindings) = (&*launch.resources.pipeline, launch.resources.bindings());
        let addresses = lock(&self.addresses).clone();
        let dispatch = Dispatch {
            groups: launch.groups(),
            base_group: launch.base_group,
            bindings: &bindings,
            addresses: &addresses,
            cancel: &self.watchdog.cancel,
            printer: Some(&output::printed),
            pool: &self.pool,
        };
        let preparing = Instant::now();
        let compiled = self.prepare(pipeline, &dispatch).map_err(|why| lose(pipeline, pipeline.first_stage(), why))?;
        let compile = preparing.elapsed();
        let mut dump = None;
        if compiled.selected
            && dispatch.group_count() > 0
            && let Some(root) = self.dump_folder(pipeline)
        {
            dump = Dump::begin(root, pipeline, Script::of_dispatch(pipeline, &compiled.kernel.shader, &dispatch));
        }
        if let Some(portability) = &self.portability
            && compiled.selected
        {
            portability.check(pipeline, &dispatch);
        }
        let running = Instant::now();
        let outcome = self.run_kernel(launch, &compiled.kernel, &dispatch);
        if self.options.has_summary() && dispatch.group_count() > 0 {
            let (run, checked) = (running.elapsed(), compiled.kernel.is_checked());
            let repeats = self.if_checking(Findings::take_repeats);
            output::emit(Notice::Ran {
                pipeline: pipeline.name().to_string(),
                code: pipeline.hash(),
                call: Call::Dispatch,
                count: 1,
                checked,
                repeats,
                compile,
                run,
            });
        }
        outcome?;
        if let Some(dump) = dump {
            dump.finish();
        }
        Ok(())
    }

    fn prepare<'a>(&self, pipeline: &'a Object<Pipeline>, dispatch: &Dispatch) -> Result<&'a Compiled, Diagnostic> {
        let compiled = match pipeline.compiled.get() {
            Some(compiled) => compiled,
            None => {
                let compiled = Compiled::new(pipeline, &self.options)?;
                pipeline.compiled.get_or_init(|| compiled)
            }
        };
        if self.options.profile || self.options.timeout.is_some() {
            compiled.kernel.compile(dispatch)?;
        }
        Ok(compiled)
    }

    /// Where to save this call of a pipeline that the options select, unless enough of them have been saved.
    pub(super) fn dump_folder(&self, pipeline: &Object<Pipeline>) -> Option<&Path> {
        let root = self.options.dump.as_deref()?;
        let count = *lock(&self.dumped).entry(pipeline.name()).and_modify(|count| *count += 1).or_insert(1);
        if count <= self.options.dump_limit { Some(root) } else { None }
    }

    fn run_kernel(&self, launch: &Launch, kernel: &Kernel, dispatch: &Dispatch) -> Result<(), Lost> {
        let (pipeline, mut observed) = (&launch.resources.pipeline, Observed::default());
        match self.watchdog.timing(|| kernel.dispatch(dispatch, &mut observed)) {
            Ok(()) => observed.check.map_or(Ok(()), |report| self.note_check(launch, dispatch, &report)),
            Err(KernelError::Failed(why)) => Err(lose(pipeline, pipeline.first_stage(), why)),
            Err(KernelError::Cancelled { origin }) => Err(self
                .why_stopped("dispatch")
                .map_or(Lost, |why| lose(pipeline, pipeline.first_stage(), why.at(origin)))),
        }
    }

    /// `None` if it is only that the device is being destroyed.
    pub(super) fn why_stopped(&self, work: &str) -> Option<Diagnostic> {
        let (when, help) = match self.watchdog.reason()? {
            Reason::TimedOut(limit) => (
                format!("after {} s", limit.as_secs_f64()),
                format!("the device is now lost; if the {work} only needs longer, raise the timeout"),
            ),
            Reason::Interrupted => ("after an interrupt".into(), "the device is now lost".into()),
            Reason::Closed => return None,
        };
        Some(
            Diagnostic::error(format!("a {work} was still running {when}"))
                .with_code(Kind::Hang.name())
                .with_help(help),
        )
    }

    /// Says what a check could not see, and in a profile why it was slow.
    pub(super) fn note_limits(&self, pipeline: &Object<Pipeline>, totals: Totals) {
        totals.blind_spots().into_iter().for_each(output::blind_spot);
        if let (Some(why), true) = (totals.unscreened, self.options.profile) {
            output::note_once(format!("spirkit: note: work of `{}` was interpreted, since {why}", pipeline.name()));
        }
    }

    fn note_check(&self, launch: &Launch, dispatch: &Dispatch, report: &Report) -> Result<(), Lost> {
        let pipeline = &*launch.resources.pipeline;
        self.if_checking(|findings| {
            report.findings.iter().for_each(|finding| findings.in_shader(pipeline, pipeline.first_stage(), finding));
            findings.dispatch(launch, dispatch, &report.footprints);
        });
        let mut record = Record::default();
        record.add(report);
        output::record(record);
        self.note_limits(pipeline, report.totals);
        if report.stopped { Err(Lost) } else { Ok(()) }
    }
}

pub(super) fn lose(pipeline: &Object<Pipeline>, stage: &ShaderStage, why: Diagnostic) -> Lost {
    output::about(&stage.code.module, &pipeline.name(), why);
    Lost
}
