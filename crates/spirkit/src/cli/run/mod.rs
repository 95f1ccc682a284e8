//! `spirkit run`, and all of it that `check` shares.

mod args;
mod compare;
mod emit;
mod present;
mod timing;
mod trace;

use spirkit_interp::Totals;
use spirkit_job::{Contents, Device, FileFormat, Groups, Job, Plan, Report, Setup};
use spirkit_runtime::KernelOptions;

pub use self::args::{JobArgs, assignment, groups, tolerance};
use self::compare::Verdict;
pub use self::compare::is_kind;
use self::timing::Timing;
use super::input::{Input, Reading};
use super::{Failure, Outcome, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    /// Print each step of the invocation with this global id, with its values
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = trace::invocation, help_heading = "Looking inside")]
    #[arg(conflicts_with_all = ["emit", "time"])]
    trace: Option<[u32; 3]>,
    /// Print the shader at a stage of compilation, and do not run it. This text may change between versions
    #[arg(long, value_name = "STAGE", help_heading = "Looking inside")]
    #[arg(conflicts_with_all = ["compare", "time", "json", "outputs"])]
    emit: Option<emit::Stage>,
}

pub fn run(args: Args) -> Outcome {
    args.job.check_paths(None)?;
    if let Some(invocation) = args.trace {
        return trace::run(&args.job, invocation);
    }
    let session = Session::new(&args.job, args.job.device.open()?, Groups::Covering)?;
    if let Some(stage) = args.emit {
        let text = stage.emit(&session.plan.job).map_err(|error| session.input.failure(error))?;
        return session.print(&spirkit_text::harmless(&text));
    }
    session.conclude(session.execute()?)
}

/// A shader with its inputs, and the devices to run it on.
pub struct Session<'a> {
    pub args: &'a JobArgs,
    pub input: Input,
    pub plan: Plan,
    device: Box<dyn Device>,
    /// For `--compare`.
    other: Option<Box<dyn Device>>,
}

/// What one device made of the job.
pub struct Execution {
    pub device: String,
    pub report: Report,
    pub contents: Contents,
    timing: Option<Timing>,
}

/// All that there is to say about a run.
pub struct Conclusion {
    pub main: Execution,
    /// What the checker looked at, if it ran.
    pub checked: Option<Totals>,
    compared: Option<(Execution, Verdict)>,
}

impl<'a> Session<'a> {
    pub fn new(args: &'a JobArgs, device: Box<dyn Device>, default_groups: Groups) -> Outcome<Self> {
        let other = args.compare.as_ref().map(|other| args.device.open_other(other)).transpose()?;
        let overrides = args.constants.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let input = args.input.read(&Reading { entry: args.entry.clone(), overrides, ..Reading::default() })?;

        let shared_size = other.as_deref().map(|other| shared_subgroup_size([&*device, other]));
        let job = Job {
            entry: args.entry.clone(),
            timeout: args.timeout(),
            subgroup_size: args.device.subgroup_size.or(shared_size),
            ..Job::new(input.module.clone())
        };
        let plan = plan(args, job, args.groups.map_or(default_groups, Groups::Exactly), input.is_wgsl())
            .map_err(|error| input.failure(error))?;
        Ok(Self { args, input, plan, device, other })
    }

    /// Runs the job, also where `--compare` says.
    pub fn execute(&self) -> Outcome<Conclusion> {
        let main = self.execute_on(&*self.device)?;
        let Some(other) = self.other.as_ref().filter(|_| !main.report.hung()) else {
            return Ok(Conclusion { main, checked: None, compared: None });
        };
        let second = self.execute_on(&**other)?;
        let verdict = self.compare(&main, &second, self.device.is_exact() && other.is_exact());
        Ok(Conclusion { main, checked: None, compared: Some((second, verdict)) })
    }

    fn execute_on(&self, device: &dyn Device) -> Outcome<Execution> {
        let execute = || {
            self.guard(device)?;
            let mut prepared = device.prepare(&self.plan.job)?;
            let (mut report, contents) = (prepared.dispatch()?, prepared.read()?);
            self.plan.results(&contents).explain(&mut report.findings);
            let timing = (self.args.time && !report.hung()).then(|| Timing::measure(&mut *prepared, report.time));
            Ok(Execution { device: device.name(), report, contents, timing: timing.transpose()? })
        };
        execute().map_err(|error| self.input.failure(error))
    }

    /// Prints the results and findings, and saves the outputs if nothing is wrong.
    pub fn conclude(&self, conclusion: Conclusion) -> Outcome {
        let failed = conclusion.findings().any(|finding| finding.is_error());
        let results = self.plan.results(&conclusion.main.contents);
        let mut files = Vec::new();
        for wanted in self.args.outputs.iter().filter(|_| !failed) {
            let file = FileFormat::of(wanted.path()).and_then(|format| results.file(&wanted.target, format));
            files.push((wanted.path(), file.map_err(|error| self.input.failure(error))?));
        }
        files.iter().try_for_each(|(path, file)| output::write(path, |out| out.write_all(file)))?;
        self.present(&conclusion)?;
        if failed { Err(Failure::Rejected(Vec::new())) } else { Ok(()) }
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

/// The nearest to the default that both have, since results are comparable only at one size.
fn shared_subgroup_size(devices: [&dyn Device; 2]) -> u32 {
    let within =
        |size: u32, device: &dyn Device| size.clamp(*device.subgroup_sizes().start(), *device.subgroup_sizes().end());
    devices.into_iter().fold(KernelOptions::default().subgroup_size, within)
}

/// `overridden` says that the constants were set while the source was compiled.
fn plan(args: &JobArgs, mut job: Job, groups: Groups, overridden: bool) -> Result<Plan, spirkit_job::Error> {
    for (name, value) in args.constants.iter().filter(|_| !overridden) {
        job.specialize(name, value)?;
    }
    let mut setup = Setup::new(job, args.seed)?;
    (setup.groups, setup.missing) = (groups, args.missing);
    args.inputs.iter().try_for_each(|input| setup.set(&input.target, &input.value()?))?;
    args.outputs.iter().try_for_each(|output| setup.include(&output.target))?;
    let plan = setup.finish()?;
    args.outputs.iter().try_for_each(|output| plan.check_output(&output.target, FileFormat::of(output.path())?))?;
    Ok(plan)
}
