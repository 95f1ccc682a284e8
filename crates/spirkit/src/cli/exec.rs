//! `spirkit exec`: runs a program with spirkit as its only Vulkan driver.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, thread};

use spirkit_driver::{JournalReader, Options, Summary, Variable};

use super::check::findings::RecordArgs;
use super::check::sarif;
use super::{Failure, Outcome, driver, output};

/// How soon a finding is shown while the program runs.
const LATENCY: Duration = Duration::from_millis(50);

const GGML_DEVICES: &str = "GGML_VK_VISIBLE_DEVICES";

const VARIABLES: &str = "Each option but those that write a file is also a variable, such as SPIRKIT_CHECK=1 or SPIRKIT_TIMEOUT=10, which works \
                         without `exec` too. The exit status is the program's, or 1 if a check finds an error or has nothing to check.";

/// The driver parses the values, so that flags and variables mean the same.
#[derive(clap::Args)]
#[command(after_help = VARIABLES)]
pub struct Args {
    /// Run every dispatch and draw under the checker
    #[arg(long)]
    check: bool,
    /// Also rerun each dispatch at the other subgroup sizes and under shuffled schedules, and report results that change
    #[arg(long)]
    portability: bool,
    /// Write the findings as SARIF too
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Accept the findings that --save-baseline wrote to this file
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    record: RecordArgs,
    /// Do not look for this kind of finding, or with KIND@FILE:LINE accept it at one line; repeatable
    #[arg(long, value_name = "KIND")]
    allow: Vec<String>,
    /// Report this kind of finding as a warning; repeatable
    #[arg(long, value_name = "KIND")]
    warn: Vec<String>,
    /// Report this kind of finding as an error; repeatable
    #[arg(long, value_name = "KIND")]
    deny: Vec<String>,
    /// Check and dump only where the pipeline, module, entry point or source file has this in its name; repeatable
    #[arg(long, value_name = "NAME")]
    shader: Vec<String>,
    /// Save dispatches and draws in this folder, each to be replayed alone
    #[arg(long, value_name = "DIR")]
    dump: Option<PathBuf>,
    /// How many dispatches or draws of each pipeline to save [default: 1]
    #[arg(long, value_name = "N")]
    dump_limit: Option<String>,
    /// List the time that each pipeline took
    #[arg(long)]
    profile: bool,
    /// Stop a dispatch or a render pass that runs longer, name its loop, and lose the device
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<String>,
    /// The engine [default: jit]
    #[arg(long, value_name = "jit|interp")]
    device: Option<String>,
    /// How many threads run workgroups [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<String>,
    /// The subgroup size of pipelines that require none [default: 8]
    #[arg(long, value_name = "N")]
    subgroup_size: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

impl Args {
    fn variables(&self) -> Vec<(Variable, OsString)> {
        let switch = |is_on: bool| if is_on { Some("1".into()) } else { None };
        let list = |items: &[String]| if items.is_empty() { None } else { Some(items.join(",").into()) };
        let text = |value: &Option<String>| value.clone().map(OsString::from);
        // The program may change its working folder.
        let path = |given: &Option<PathBuf>, variable: Variable| {
            let path = given.clone().or_else(|| env::var_os(variable.name()).map(PathBuf::from))?;
            std::path::absolute(path).ok().map(OsString::from)
        };
        let all = [
            (Variable::Check, switch(self.check)),
            (Variable::Portability, switch(self.portability)),
            (Variable::Allow, list(&self.allow)),
            (Variable::Warn, list(&self.warn)),
            (Variable::Deny, list(&self.deny)),
            (Variable::Shader, list(&self.shader)),
            (Variable::Dump, path(&self.dump, Variable::Dump)),
            (Variable::Baseline, path(&self.baseline, Variable::Baseline)),
            (Variable::Coverage, switch(self.record.coverage.is_some())),
            (Variable::DumpLimit, text(&self.dump_limit)),
            (Variable::Profile, switch(self.profile)),
            (Variable::Timeout, text(&self.timeout)),
            (Variable::Device, text(&self.device)),
            (Variable::Threads, text(&self.threads)),
            (Variable::SubgroupSize, text(&self.subgroup_size)),
        ];
        all.into_iter().filter_map(|(variable, value)| Some((variable, value?))).collect()
    }
}

pub fn run(args: Args) -> Outcome {
    let variables = args.variables();
    let given = |wanted| variables.iter().find(|&&(variable, _)| variable == wanted).map(|(_, value)| value.clone());
    let options =
        Options::read(|variable| given(variable).or_else(|| env::var_os(variable.name()))).map_err(Failure::usage)?;
    let documents = || args.record.paths().chain(args.sarif.as_deref());
    if (documents().next().is_some() || args.baseline.is_some()) && !options.is_checking() {
        return Err(Failure::usage("--sarif, --coverage and the baselines need --check"));
    }
    if let Some(baseline) = &args.baseline {
        output::protect(baseline)?;
    }
    // The program, its script and its data are inputs.
    args.command.iter().filter(|word| *word != "-").try_for_each(|word| output::protect(word.as_ref()))?;
    output::check_paths(documents())?;
    if let Some(folder) = given(Variable::Dump) {
        fs::create_dir_all(&folder)
            .map_err(|why| Failure::usage(format!("cannot make {}: {why}", folder.display())))?;
    }

    let manifest = driver::install()?;
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).envs(variables.iter().map(|(variable, value)| (variable.name(), value)));
    // The second name is the one that older loaders know.
    command.env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest);
    command.env_remove("VK_LOADER_DRIVERS_SELECT").env_remove("VK_LOADER_DRIVERS_DISABLE");
    // llama.cpp and its kin pass over a device of the CPU type unless they are told to take it.
    command.env(GGML_DEVICES, env::var_os(GGML_DEVICES).unwrap_or("0".into()));

    // A program that finds no Vulkan often turns to OpenGL without a word. A few bring a loader of their own.
    if !spirkit_gpu::has_loader() {
        show(
            "spirkit: warning: programs find the driver through libvulkan.so.1, which is not installed (in Debian, libvulkan1)\n",
        );
    }

    let cannot_run = |why| Failure::usage(format!("cannot run {}: {why}", args.command[0].display()));
    if !options.has_summary() {
        return Err(cannot_run(command.exec()));
    }
    let mut summary = Summary::new(&options);
    let status = supervise(command, &mut summary).map_err(cannot_run)?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    if code != 0 {
        summary.program_failed(code);
    }
    show(&summary.to_string());
    args.record.write(&summary.record)?;
    if let Some(path) = &args.sarif {
        sarif::write_results(path, &summary.sarif_results)?;
    }
    match code {
        0 if summary.has_failed() => Err(Failure::Rejected(Vec::new())),
        0 => Ok(()),
        _ => std::process::exit(if summary.has_errors() { 1 } else { code }),
    }
}

fn show(text: &str) {
    // There is nowhere left to report a failure to report.
    _ = io::stderr().write_all(text.as_bytes());
}

/// Runs the program to its end, and shows what the drivers in it and in its children have to say.
fn supervise(mut command: Command, summary: &mut Summary) -> io::Result<ExitStatus> {
    let journal = tempfile::Builder::new().prefix("spirkit-journal-").tempfile()?;
    let mut reader = JournalReader::new(journal.reopen()?);
    command.env(Variable::Journal.name(), journal.path());
    command.env_remove(Variable::Testing.name());
    command.env(Variable::JournalColor.name(), output::wants_color(&io::stderr()).to_string());
    let mut child = command.spawn()?;
    spirkit_driver::forward_signals(&child);
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    loop {
        let status = ended.recv_timeout(LATENCY);
        show(&reader.catch_up(summary)?);
        if !matches!(status, Err(RecvTimeoutError::Timeout)) {
            return status.map_err(io::Error::other)?;
        }
    }
}
