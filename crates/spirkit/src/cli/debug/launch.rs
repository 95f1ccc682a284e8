//! The program that `launch` names: a shader with `run`'s flags, or a script.

use std::ffi::OsString;
use std::path::Path;

use clap::Parser;
use serde_json::{Value, json};
use spirkit_debug::{Breakpoints, Setup};
use spirkit_interp::{Kind, Level};

use super::adapter::Adapter;
use super::files::path_from_client;
use super::script::{Script, script_at};
use crate::cli::check::FindingArgs;
use crate::cli::report::Report;
use crate::cli::run::{self, JobArgs, Session};
use crate::cli::{Failure, Outcome, claims, output};
use crate::run::{Purpose, check_options};

#[derive(Parser)]
#[command(name = "args", no_binary_name = true, disable_help_flag = true, color = clap::ColorChoice::Never)]
struct Flags {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    findings: FindingArgs,
    /// Stop only in the workgroup of this global invocation id, or at this pixel, and run the rest at full speed
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = run::invocation)]
    only: Option<[u32; 3]>,
}

pub struct Launch {
    program: Program,
    setup: Setup,
    stops_on_entry: bool,
}

enum Program {
    Shader(Box<Session>),
    Script(Script),
}

/// What a program has to say at its end.
pub struct Ending {
    pub printed: String,
    pub reports: Vec<Report>,
    pub has_failed: bool,
}

fn render(reports: &[Report]) -> String {
    reports.iter().map(|report| report.render(false)).collect()
}

impl From<Failure> for Ending {
    fn from(failure: Failure) -> Self {
        Self { printed: String::new(), reports: failure.into_reports(), has_failed: true }
    }
}

impl Launch {
    pub fn new(arguments: &Value, adapter: &mut Adapter) -> Result<Self, String> {
        let flag = |name: &str| match &arguments[name] {
            Value::Null => Ok(false),
            other => other.as_bool().ok_or_else(|| format!("`{name}` must be true or false")),
        };
        let stops_on_entry = flag("stopOnEntry")?;
        let is_plain_run = flag("noDebug")?;
        let flags = read_flags(arguments)?;
        if let Some(folder) = arguments["cwd"].as_str().filter(|folder| !folder.is_empty()) {
            std::env::set_current_dir(path_from_client(folder))
                .map_err(|why| format!("cannot go to {folder}: {why}"))?;
        }
        // A launch that failed has claimed its files.
        claims::forget_all();
        let mut setup = Setup { only: flags.only, abandon: adapter.wire.abandon.clone(), ..Setup::default() };
        let program =
            Program::new(flags, &mut setup).map_err(|failure| render(&failure.into_reports()).trim_end().to_owned())?;
        if let Program::Shader(session) = &program {
            let module = &session.planned.module;
            adapter.output("stderr", &render(&module.locator().reports(module.warnings.clone())));
        }
        if is_plain_run {
            adapter.ignored = Some(Breakpoints { at_errors: false, at_warnings: false, ..Breakpoints::default() });
        }
        adapter.files.sources = Some(setup.sources.clone());
        Ok(Self { program, setup, stops_on_entry: stops_on_entry && !is_plain_run })
    }

    /// Until the program ends, or the client ends it.
    pub fn run(self, adapter: Adapter) -> Adapter {
        let Self { program, setup, stops_on_entry } = self;
        let (mut adapter, ending) = match &program {
            Program::Shader(session) => {
                let (adapter, outcome) =
                    spirkit_debug::debug(adapter, setup, stops_on_entry, |it| session.execute_alone(it));
                (adapter, outcome.map(|outcome| conclude(session, outcome).unwrap_or_else(Ending::from)))
            }
            Program::Script(script) => spirkit_debug::debug(adapter, setup, stops_on_entry, |it| script.run(it).1),
        };
        if let Some(Ending { printed, reports, has_failed }) = ending {
            adapter.output("stdout", &printed);
            adapter.output("stderr", &render(&reports));
            adapter.wire.event("exited", json!({ "exitCode": u8::from(has_failed || adapter.has_errors) }));
        }
        adapter.terminate();
        adapter
    }
}

fn read_flags(arguments: &Value) -> Result<Flags, String> {
    let program = arguments["program"].as_str().filter(|it| !it.is_empty());
    let program = program.ok_or("`launch` needs a `program`: the path of a shader, a script or a dump")?;
    let word = |value: &Value| match value {
        Value::String(word) => Some(OsString::from(word)),
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    };
    let words = match &arguments["args"] {
        Value::Null => Some(Vec::new()),
        list => list.as_array().and_then(|words| words.iter().map(word).collect()),
    };
    let words = words.ok_or("`args` must be a list of strings, as in [\"--groups\", \"4\"]")?;
    let flags = Flags::try_parse_from(words.into_iter().chain(["--".into(), path_from_client(program).into()]));
    flags.map_err(|error| error.to_string().split("\n\nUsage:").next().unwrap_or_default().trim_end().to_owned())
}

impl Program {
    fn new(Flags { job, findings, .. }: Flags, setup: &mut Setup) -> Outcome<Self> {
        let uses_streams =
            job.input.file == Path::new("-") || job.outputs.iter().any(|it| output::is_stdout(it.path()));
        let is_elsewhere = job.compare.is_some() || job.time || matches!(job.device.device, crate::Device::Vulkan(_));
        if uses_streams || !output::is_stdout(&job.output) {
            return Err(Failure::usage(
                "the debugger's standard input and output are the editor's, and it has no `-o`",
            ));
        }
        if is_elsewhere || findings.record.paths().next().is_some() {
            let flags = "--compare, --time, --coverage, --save-baseline or Vulkan device";
            return Err(Failure::usage(format!("the debugger takes no {flags}")));
        }
        // Time passes while the program is stopped, so a limit is on a workgroup's steps.
        let script = script_at(&job.input.file)?;
        let mut options = check_options(None);
        // As in `check` and `test`: a script's later dispatches may fill the holes.
        if script.is_none() {
            options.levels.set(Kind::UnwrittenOutput, Level::Warning);
        }
        setup.check = findings.apply(options)?;
        setup.check.workgroup_time_limit = job.device.timeout.or(setup.check.workgroup_time_limit);
        match script {
            Some(path) => Script::new(path, &job, setup).map(Self::Script),
            None => Self::shader(job, setup),
        }
    }

    fn shader(job: JobArgs, setup: &Setup) -> Outcome<Self> {
        job.check_paths([])?;
        let device = job.device.open()?;
        let mut session = Session::new(&job, device, Purpose::Run)?;
        if let Some(invocation) = setup.only {
            session.check_invocation(invocation)?;
        }
        session.make_inspectable(&setup.sources)?;
        session.planned.plan.job.timeout = None;
        spirkit_debug::rehearse(setup.clone(), |device| session.planned.prepare(device).map(drop))?;
        Ok(Self::Shader(Box::new(session)))
    }
}

fn conclude(session: &Session, outcome: Outcome<run::Conclusion>) -> Outcome<Ending> {
    let conclusion = &outcome?;
    let has_failed = session.save_if_right(conclusion)?;
    let (printed, reports) = session.words(conclusion);
    Ok(Ending { printed, reports, has_failed })
}
