//! `spirkit test`.

mod finished;
mod junit;
mod parallel;
mod pictures;
mod present;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use indicatif::{ProgressBar, ProgressStyle};
use spirkit_amber::{Message, Options, Subject, Verdict};
use spirkit_cpu::{Cpu, Engine};
use spirkit_interp::Kind;
use spirkit_job::Device;
use spirkit_spirv::{Diagnostic, TargetEnv};
use spirkit_text::on_one_line;

use self::finished::Finished;
use self::pictures::Pictures;
use super::check::{FindingArgs, sarif};
use super::device::{self, DeviceArgs};
use super::folder::{SCRIPT_EXTENSIONS, files_under};
use super::input::{display_name, read_bytes, source_path, target_env_parser};
use super::locate::{InputBody, Locator, Origin};
use super::report::{self, Report};
use super::run::trace;
use super::{Failure, Outcome, output};

/// One script that never ends must not hold up a suite. The checker has a limit of its own.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// AmberScript or VkScript files, or folders of them. `-` is standard input
    #[arg(value_name = "SCRIPT", required = true)]
    scripts: Vec<PathBuf>,
    /// Run under the checker, and fail a script in which it finds an error
    #[arg(long)]
    check: bool,
    /// What shaders are compiled for where the script does not say, such as vulkan1.3 or spv1.5
    #[arg(short, long, value_name = "ENV", value_parser = target_env_parser(), hide_possible_values = true)]
    target_env: Option<TargetEnv>,
    /// Leave out WGSL's zeroing of workgroup memory and its guards on division and shifts
    #[arg(long)]
    unguarded_wgsl: bool,
    /// Write the results as JUnit XML too
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the findings and failures as SARIF too
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Save what each script drew in this folder, as SCRIPT-BUFFER.png
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// How many scripts run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = device::count)]
    jobs: Option<usize>,
    /// List the scripts that pass too
    #[arg(short, long)]
    verbose: bool,
    /// Print each step of the invocation with this global id, or of this pixel, in every run that has it
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = trace::invocation)]
    trace: Option<[u32; 3]>,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    findings: FindingArgs,
}

impl Args {
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.target_env = self.target_env;
        options.unguarded_wgsl = self.unguarded_wgsl;
        options.subgroup_size = self.device.subgroup_size;
        options.keeps_pictures = self.save.is_some();
        options.timeout = self.device.timeout;
        if !self.check {
            options.timeout.get_or_insert(DEFAULT_TIMEOUT);
        }
        options
    }

    fn documents(&self) -> impl Iterator<Item = &Path> {
        self.junit.iter().chain(&self.sarif).map(PathBuf::as_path).chain(self.findings.record.paths())
    }

    /// Prints, unless standard output is taken by a document.
    fn say(&self, text: &str) -> Outcome {
        if self.documents().any(output::is_stdout) { Ok(()) } else { output::print(text) }
    }
}

pub fn run(args: Args) -> Outcome {
    let paths = args.scripts.iter().map(|path| scripts_at(path)).collect::<Outcome<Vec<_>>>()?.concat();
    if !args.check && !args.findings.is_empty() {
        return Err(Failure::usage("the flags about findings and coverage need --check"));
    }
    output::check_paths(args.documents())?;
    let options = args.findings.apply(crate::run::check_options(args.device.timeout))?;
    let checker = if args.check { Some(args.device.observed(Engine::Checker(options.clone()))?) } else { None };
    let device = match &checker {
        Some(checker) => checker.clone(),
        None => args.device.open()?,
    };
    let mut pictures = args.save.as_deref().map(Pictures::new);
    let results = run_all(&args, &paths, &*device, &mut pictures)?;
    results.iter().flat_map(|finished| &finished.files).try_for_each(|file| output::protect(file))?;

    args.say(&present::summary(&results, &device.name(), args.check))?;
    if let Some(checker) = checker
        && results.iter().any(|it| it.ran_a_shader)
    {
        args.say(&format!("{}\n", checker.totals().describe(options.levels)))?;
        checker.totals().blind_spots().iter().try_for_each(|spot| args.say(&format!("but {spot}\n")))?;
        if let accepted @ 1.. = checker.record().accepted.0.len() {
            args.say(&format!("{accepted} finding{} accepted\n", if accepted == 1 { " was" } else { "s were" }))?;
        }
        args.findings.record.write(&checker.record())?;
    }
    if let Some(path) = &args.sarif {
        sarif::write(path, results.iter().flat_map(|finished| &finished.reports))?;
    }
    if let Some(path) = &args.junit {
        output::write(path, |out| out.write_all(junit::document(&results).as_bytes()))?;
    }
    if let Some(pictures) = pictures {
        pictures.save()?;
    }
    if results.iter().any(|it| it.verdict != Verdict::Passed) {
        return Err(Failure::Rejected(Vec::new()));
    }
    if args.check && !results.iter().any(|it| it.ran_a_shader) {
        let error = Diagnostic::error("nothing was checked, since no script runs a shader");
        return Err(Failure::Rejected(vec![error.with_help("add a `RUN` of at least one workgroup").into()]));
    }
    Ok(())
}

/// The file itself, or the scripts under a folder.
fn scripts_at(path: &Path) -> Outcome<Vec<PathBuf>> {
    let unreadable = |error| Failure::usage(format!("cannot read {}: {error}", path.display()));
    if path.as_os_str() == "-" || !fs::metadata(path).map_err(unreadable)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let scripts = files_under(path, SCRIPT_EXTENSIONS)?;
    if scripts.is_empty() {
        let error = Diagnostic::error(format!("there is no script in {}", path.display()));
        return Err(Failure::Usage(error.with_help(format!("their names end in .{}", SCRIPT_EXTENSIONS.join(", .")))));
    }
    Ok(scripts)
}

/// Shows each script's verdict as soon as those before it are done.
fn run_all(
    args: &Args,
    paths: &[PathBuf],
    device: &dyn Device,
    pictures: &mut Option<Pictures<'_>>,
) -> Outcome<Vec<Finished>> {
    let jobs = args.jobs.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get));
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("the template is well formed");
    let progress = ProgressBar::new(paths.len() as u64).with_style(style);
    let (options, mut results) = (args.options(), Vec::new());
    let tracer = args.trace.map(|invocation| args.device.observed(Engine::Tracer(invocation))).transpose()?;
    let work = |path: &PathBuf| {
        progress.set_message(on_one_line(&display_name(path)));
        let finished = run_script(path, device, tracer.as_deref(), &options);
        progress.inc(1);
        finished
    };
    let shown = parallel::in_parallel(paths, jobs, work, |mut finished| {
        if let Some(pictures) = pictures {
            finished.pictures.drain(..).try_for_each(|picture| pictures.add(&finished.name, picture))?;
        }
        let is_notable = finished.verdict != Verdict::Passed || finished.reports.len() + finished.printed.len() > 0;
        if is_notable || args.verbose {
            progress.suspend(|| -> Outcome {
                args.say(&present::heading(&finished))?;
                report::print(&finished.reports);
                Ok(())
            })?;
        }
        results.push(finished);
        Ok(())
    });
    progress.finish_and_clear();
    shown.map(|()| results)
}

fn run_script(path: &Path, device: &dyn Device, tracer: Option<&Cpu>, options: &Options) -> Finished {
    let (name, started) = (display_name(path), Instant::now());
    let mut ran_a_shader = false;
    let mut files = Vec::new();
    let mut pictures = Vec::new();
    let (verdict, reports, printed) = match read_bytes(path) {
        Ok(bytes) => {
            let text = spirkit_source::decode(&bytes);
            let outcome = spirkit_amber::run(source_path(path), &text, device, options);
            ran_a_shader = outcome.ran_a_shader;
            files = outcome.files;
            pictures = outcome.pictures;
            let script = Origin { name: name.clone(), body: InputBody::Text(text.clone().into_bytes()) };
            let mut printed = Vec::new();
            if let Some(tracer) = tracer
                && ran_a_shader
            {
                let has_hung = outcome.messages.iter().any(|it| super::run::is_kind(&it.diagnostic, Kind::Hang));
                let mut options = options.clone();
                options.timeout = if has_hung { Some(trace::HANG_LIMIT) } else { options.timeout };
                printed = traced_steps(spirkit_amber::run(source_path(path), &text, tracer, &options), &script);
            }
            printed.extend(outcome.printed);
            (outcome.verdict, outcome.messages.into_iter().map(|it| locate(it, &script)).collect(), printed)
        }
        Err(failure) => (Verdict::Invalid, failure.into_reports(), Vec::new()),
    };
    Finished { name, verdict, reports, printed, ran_a_shader, files, pictures, time: started.elapsed() }
}

fn traced_steps(outcome: spirkit_amber::Outcome, script: &Origin) -> Vec<String> {
    let mut lines = Vec::new();
    for (shader, steps) in &outcome.traces {
        let (Some(module), own_file) = (&shader.module, own_file(shader)) else { continue };
        let origin = own_file.as_ref().unwrap_or(script);
        lines.extend(trace::lines(&locator(shader, origin), module, shader.is_source.then_some(&origin.name), steps));
    }
    if lines.is_empty() {
        lines.push("no run has the invocation or the pixel that is traced".into());
    }
    lines
}

/// The file of a shader that does not stand in its script.
pub fn own_file(shader: &Subject) -> Option<Origin> {
    shader.file.as_ref().map(|(path, text)| Origin {
        name: display_name(path),
        body: text.as_ref().map_or(InputBody::Binary, |text| InputBody::Text(text.as_bytes().to_vec())),
    })
}

fn locator<'a>(subject: &'a Subject, origin: &'a Origin) -> Locator<'a> {
    let locator = Locator::new(origin, subject.module.as_deref());
    let is_binary = matches!(subject.file, Some((_, None)));
    if subject.is_source || is_binary { locator.preferring_source() } else { locator }
}

pub fn locate(Message { diagnostic, subject, .. }: Message, script: &Origin) -> Report {
    locator(&subject, own_file(&subject).as_ref().unwrap_or(script)).report(diagnostic)
}
