//! `spirkit run`, and all of it that `check` shares.

mod args;
mod compare;
mod emit;
mod expect;
mod present;
mod recorded;
mod timing;
pub mod trace;
mod watch;

use std::sync::Arc;

use spirkit_data::FileFormat;
use spirkit_interp::Totals;
use spirkit_job::{Command, Contents, Device, RunReport, ShaderStage};
use spirkit_runtime::KernelOptions;

use self::args::Assignment;
pub use self::args::{JobArgs, assignment, groups, tolerance};
use self::compare::Verdict;
pub use self::compare::is_kind;
use self::expect::Expected;
use self::recorded::Unsaved;
use self::timing::Timing;
pub use self::trace::invocation;
use super::input::Reading;
use super::{Failure, Outcome, output};
use crate::run::{Planned, Purpose};
use crate::{Error, Run};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    /// Print each step of the invocation with this global id, or of this vertex or pixel, with its values
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = trace::invocation, help_heading = "Looking inside")]
    #[arg(conflicts_with_all = ["emit", "time"])]
    trace: Option<[u32; 3]>,
    /// Print these variables or expressions whenever an invocation comes to this line; repeatable. --out saves one
    #[arg(long = "watch", value_name = "[FILE:]LINE:NAME,...", help_heading = "Looking inside")]
    #[arg(conflicts_with_all = ["trace", "emit", "time", "compare"])]
    watches: Vec<watch::Watch>,
    /// Watch only the invocation with this global id, or this vertex or pixel, and run the rest at full speed
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = trace::invocation, requires = "watches")]
    #[arg(help_heading = "Looking inside")]
    only: Option<[u32; 3]>,
    /// Print the shader at a stage of compilation, and do not run it. This text may change between versions
    #[arg(long, value_name = "STAGE", help_heading = "Looking inside")]
    #[arg(conflicts_with_all = ["compare", "time", "json", "outputs"])]
    emit: Option<emit::Stage>,
}

pub fn run(args: Args) -> Outcome {
    args.job.check_paths([])?;
    if let Some(invocation) = args.trace {
        return trace::run(&args.job, invocation);
    }
    if !args.watches.is_empty() {
        return watch::run(&args.job, &args.watches, args.only);
    }
    let session = Session::new(&args.job, args.job.device.open()?, Purpose::Run)?;
    if let Some(stage) = args.emit {
        let text = stage.emit(&session.planned.plan.job).map_err(|error| session.planned.module.job_error(error))?;
        return session.print(&spirkit_text::harmless(&text));
    }
    session.conclude(session.execute()?)
}

/// A shader with its inputs, and the devices to run it on.
pub struct Session {
    /// Their outputs are only the resources.
    pub args: JobArgs,
    workgroup_outputs: Vec<Assignment>,
    pub run: Run,
    pub planned: Planned,
    purpose: Purpose,
    expected: Vec<Expected>,
    device: Arc<dyn Device>,
    /// For `--compare`.
    other: Option<Arc<dyn Device>>,
}

/// What one device made of the job.
pub struct Execution {
    pub device: String,
    pub report: RunReport,
    pub contents: Contents,
    timing: Option<Timing>,
}

/// All that there is to say about a run.
pub struct Conclusion {
    pub main: Execution,
    /// What the checker looked at, if it ran.
    pub checked: Option<Totals>,
    /// The checker's closing line.
    pub summary: Option<String>,
    compared: Option<(Execution, Verdict)>,
    /// From `--watch`: its tables as JSON, and the columns that are to be saved.
    watched: Vec<serde_json::Value>,
    files: Vec<Unsaved>,
}

impl Session {
    pub fn new(args: &JobArgs, device: Arc<dyn Device>, purpose: Purpose) -> Outcome<Self> {
        Self::with_watched(args, device, purpose, &[]).map(|(session, _)| session)
    }

    /// Also returns the outputs that name no resource but one of `watched`.
    fn with_watched(
        args: &JobArgs,
        device: Arc<dyn Device>,
        purpose: Purpose,
        watched: &[&str],
    ) -> Outcome<(Self, Vec<Assignment>)> {
        let mut args = args.clone();
        let other = args.compare.as_ref().map(|other| args.device.open_other(other)).transpose()?;
        let shared_size = other.as_deref().map(|other| shared_subgroup_size([&*device, other]));
        let mut run = args.to_run(args.device.subgroup_size.or(shared_size))?;
        let input = args.input.accept(run.module()?, &Reading { entry: args.entry.clone(), ..Reading::default() })?;
        let mut workgroup_outputs = Vec::new();
        let mut watched_outputs = Vec::new();
        for output in std::mem::take(&mut args.outputs) {
            let list = match &*output.target {
                target if run.has_target(target)? => &mut args.outputs,
                target if watched.contains(&target) => &mut watched_outputs,
                target if spirkit_debug::is_workgroup_variable(&input.module, target) => &mut workgroup_outputs,
                _ => &mut args.outputs,
            };
            list.push(output);
        }
        workgroup_outputs.iter().chain(&watched_outputs).try_for_each(recorded::check_format)?;
        if let Some(output) = workgroup_outputs.first()
            && !device.is_exact()
        {
            return Err(Failure::usage(format!(
                "a Vulkan device cannot save the workgroup memory `{}`",
                output.target
            )));
        }
        run.kept = args.outputs.iter().chain(&args.expected).map(|it| it.target.clone()).collect();
        let planned = run.plan(purpose)?;
        for output in &args.outputs {
            FileFormat::of(output.path())
                .and_then(|format| planned.plan.check_output(&output.target, format))
                .map_err(Error::from)?;
        }
        let expected = args.expected.iter().map(|it| Expected::new(&planned.plan, it)).collect::<Result<_, _>>()?;
        Ok((Self { args, workgroup_outputs, run, planned, purpose, expected, device, other }, watched_outputs))
    }

    /// Runs the job, also where `--compare` says.
    pub fn execute(&self) -> Outcome<Conclusion> {
        let mut conclusion = self.execute_alone(&*self.device)?;
        if let Some(other) = &self.other
            && !conclusion.main.report.hung
        {
            let second = self.execute_on(&**other)?;
            let verdict = self.compare(&conclusion.main, &second, self.device.is_exact() && other.is_exact());
            conclusion.compared = Some((second, verdict));
        }
        Ok(conclusion)
    }

    /// Runs the job on this device alone, and judges what `--expect` says.
    pub fn execute_alone(&self, device: &dyn Device) -> Outcome<Conclusion> {
        let mut main = self.execute_on(device)?;
        if !main.report.hung {
            let judge = |it: &Expected| it.judge(&self.planned.plan, &main.contents, self.args.tolerance);
            main.report.findings.extend(self.expected.iter().filter_map(judge));
        }
        Ok(Conclusion { main, checked: None, summary: None, compared: None, watched: Vec::new(), files: Vec::new() })
    }

    fn execute_on(&self, device: &dyn Device) -> Outcome<Execution> {
        let job_error = |error| self.planned.module.job_error(error);
        self.guard(device).map_err(job_error)?;
        let mut prepared = self.planned.prepare(device)?;
        let report = self.planned.execute(&mut *prepared, 1)?;
        let mut timing = None;
        if self.args.time && !report.hung {
            timing = Some(Timing::measure(&mut *prepared, report.time).map_err(job_error)?);
        }
        let spirkit_job::Outcome { report, contents } = self.planned.finish(prepared, report)?;
        Ok(Execution { device: device.name(), report, contents, timing })
    }

    /// Prints the results and findings, and saves the outputs if nothing is wrong.
    pub fn conclude(&self, conclusion: Conclusion) -> Outcome {
        let failed = self.save_if_right(&conclusion)?;
        self.present(&conclusion)?;
        if failed { Err(Failure::Rejected(Vec::new())) } else { Ok(()) }
    }

    /// Returns whether there are errors. Then no file is written, nor is any unless all can be made.
    pub fn save_if_right(&self, conclusion: &Conclusion) -> Outcome<bool> {
        if conclusion.findings().any(|finding| finding.is_error()) {
            return Ok(true);
        }
        let results = self.planned.plan.results(&conclusion.main.contents);
        let mut files = self.workgroup_files()?;
        for wanted in &self.args.outputs {
            let file = FileFormat::of(wanted.path()).and_then(|format| results.file(&wanted.target, format));
            files.push((wanted.path().to_owned(), file.map_err(Error::from)?));
        }
        for (path, file) in files.iter().chain(&conclusion.files) {
            output::write(path, |out| out.write_all(file))?;
        }
        Ok(false)
    }

    fn print(&self, text: &str) -> Outcome {
        output::write(&self.args.output, |out| out.write_all(text.as_bytes()))
    }
}

impl Conclusion {
    pub fn findings(&self) -> impl Iterator<Item = &spirkit_spirv::Diagnostic> {
        let compared =
            self.compared.iter().flat_map(|(other, verdict)| other.report.findings.iter().chain(&verdict.findings));
        self.main.report.findings.iter().chain(compared)
    }
}

/// The user's shader in a command. The vertex shader of a draw is spirkit's.
pub fn own_stage(command: &Command) -> &ShaderStage {
    match command {
        Command::Dispatch(pass) => &pass.stage,
        Command::Draw(pass) => pass.fragment.as_ref().unwrap_or(&pass.vertex),
    }
}

/// The nearest to the default that both have, since results are comparable only at one size.
fn shared_subgroup_size(devices: [&dyn Device; 2]) -> u32 {
    let within =
        |size: u32, device: &dyn Device| size.clamp(*device.subgroup_sizes().start(), *device.subgroup_sizes().end());
    devices.into_iter().fold(KernelOptions::default().subgroup_size, within)
}
