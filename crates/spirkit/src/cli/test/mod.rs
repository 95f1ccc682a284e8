//! `spirkit test`.

mod junit;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use anstyle::AnsiColor;
use indicatif::{ProgressBar, ProgressStyle};
use spirkit_amber::{Message, Options, Verdict};
use spirkit_job::Device;
use spirkit_spirv::{Diagnostic, TargetEnv};
use spirkit_text::harmless;

use super::check::{LevelArgs, sarif};
use super::device::DeviceArgs;
use super::input::{display_name, read_bytes, target_env_parser};
use super::locate::{Form, Locator, Origin};
use super::report::{self, Report};
use super::{Failure, Outcome, output};

/// What a folder is searched for. A file that is named may have any name.
const EXTENSIONS: &[&str] = &["amber", "vkscript", "vk_shader_test", "shader_test"];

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
    /// What shaders are compiled for, where the script does not say
    #[arg(short, long, value_name = "ENV", value_parser = target_env_parser())]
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
    /// How many scripts run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// List the scripts that pass too
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    device: DeviceArgs,
    #[command(flatten)]
    levels: LevelArgs,
}

/// A script that has been run.
struct Finished {
    name: String,
    verdict: Verdict,
    reports: Vec<Report>,
    printed: Vec<String>,
    time: Duration,
}

/// What each verdict is called, and its colour.
const VERDICTS: [(Verdict, &str, AnsiColor); 4] = [
    (Verdict::Passed, "passed", AnsiColor::Green),
    (Verdict::Failed, "failed", AnsiColor::Red),
    (Verdict::Invalid, "invalid", AnsiColor::Red),
    (Verdict::Unsupported, "unsupported", AnsiColor::Yellow),
];

pub fn run(args: Args) -> Outcome {
    let paths = find_scripts(&args.scripts)?;
    if !args.check && !args.levels.is_empty() {
        return Err(Failure::usage("--deny, --warn and --allow need --check"));
    }
    if let (Some(sarif), Some(junit)) = (&args.sarif, &args.junit) {
        sarif::check_path(sarif, junit)?;
    }
    let checks = args.levels.apply(args.device.checks())?;
    let device = if args.check { args.device.open_checked(checks.clone()) } else { args.device.open() }?;
    let mut options = Options::default();
    options.target_env = args.target_env;
    options.unguarded_wgsl = args.unguarded_wgsl;
    options.subgroup_size = args.device.subgroup_size;
    options.timeout = args.device.timeout.or((!args.check).then_some(DEFAULT_TIMEOUT));

    // Standard output holds one thing only.
    let is_quiet = args.junit.iter().chain(&args.sarif).any(|path| output::is_stdout(path));
    let say = |text: &str| if is_quiet { Ok(()) } else { output::print(text) };
    let jobs = args.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get);
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}").expect("the template is well formed");
    let progress = ProgressBar::new(paths.len() as u64).with_style(style);
    let mut results = Vec::new();
    let work = |path: &PathBuf| {
        progress.set_message(harmless(&display_name(path)).into_owned());
        let finished = run_script(path, &*device, &options);
        progress.inc(1);
        finished
    };
    let shown = in_parallel(&paths, jobs, work, |finished| {
        let is_notable = finished.verdict != Verdict::Passed || finished.reports.len() + finished.printed.len() > 0;
        if is_notable || args.verbose {
            progress.suspend(|| say(&heading(&finished)).map(|()| report::print(&finished.reports)))?;
        }
        results.push(finished);
        Ok(())
    });
    progress.finish_and_clear();
    shown?;

    say(&summary(&results, &device.name(), args.check))?;
    if args.check {
        say(&format!("{}\n", checks.totals().describe(checks.options.levels)))?;
    }
    if let Some(path) = &args.sarif {
        sarif::write(path, results.iter().flat_map(|finished| &finished.reports))?;
    }
    if let Some(path) = &args.junit {
        output::write(path, |out| out.write_all(junit::document(&results).as_bytes()))?;
    }
    if results.iter().all(|it| it.verdict == Verdict::Passed) { Ok(()) } else { Err(Failure::Rejected(Vec::new())) }
}

fn find_scripts(named: &[PathBuf]) -> Outcome<Vec<PathBuf>> {
    let mut scripts = Vec::new();
    for path in named {
        let unreadable = |error| Failure::usage(format!("cannot read {}: {error}", path.display()));
        let before = scripts.len();
        if path.as_os_str() != "-" && fs::metadata(path).map_err(unreadable)?.is_dir() {
            search(path, &mut scripts).map_err(unreadable)?;
        } else {
            scripts.push(path.clone());
        }
        if scripts.len() == before {
            let error = Diagnostic::error(format!("there is no script in {}", path.display()));
            return Err(Failure::Usage(error.with_help(format!("their names end in .{}", EXTENSIONS.join(", .")))));
        }
    }
    Ok(scripts)
}

/// Links to folders are not followed, since they may form a circle. Hidden files are editors' and systems' own.
fn search(folder: &Path, scripts: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        if entry.file_type()?.is_dir() {
            search(&path, scripts)?;
        } else if path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known))) {
            scripts.push(path);
        }
    }
    Ok(())
}

/// Does `work` on several threads, and hands the results to `take` in the order of the items.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
    mut take: impl FnMut(R) -> Outcome,
) -> Outcome {
    let (next, work) = (&AtomicUsize::new(0), &work);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, threads.min(items.len())) {
            let worker = move || {
                let mut claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                while let Some(index) = claims.next().filter(|&index| index < items.len())
                    && sender.send((index, work(&items[index]))).is_ok()
                {}
            };
            let spawned = thread::Builder::new().stack_size(WORKER_STACK_BYTES).spawn_scoped(scope, worker);
            spawned.map_err(|error| Failure::usage(format!("cannot start a thread: {error}")))?;
        }
        let (mut early, mut due) = (std::collections::HashMap::new(), 0);
        for (index, result) in receiver {
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                take(result)?;
                due += 1;
            }
        }
        Ok(())
    })
}

/// As much as a main thread has, since shaders are lifted and compiled on these.
const WORKER_STACK_BYTES: usize = 8 << 20;

fn run_script(path: &Path, device: &dyn Device, options: &Options) -> Finished {
    let (name, started) = (display_name(path), Instant::now());
    let (verdict, reports, printed) = match read_bytes(path) {
        Ok(bytes) => {
            let text = String::from_utf8_lossy(&spirkit_text::decode(bytes)).into_owned();
            let outcome = spirkit_amber::run(Path::new(&name), &text, device, options);
            let script = Origin { name: name.clone(), form: Form::Text(text.into_bytes()) };
            (outcome.verdict, outcome.messages.into_iter().map(|it| locate(it, &script)).collect(), outcome.printed)
        }
        Err(Failure::Rejected(reports)) => (Verdict::Invalid, reports, Vec::new()),
        Err(Failure::Usage(error)) => (Verdict::Invalid, vec![error.into()], Vec::new()),
    };
    Finished { name, verdict, reports, printed, time: started.elapsed() }
}

fn locate(Message { diagnostic, subject, .. }: Message, script: &Origin) -> Report {
    let own_file = subject.file.as_ref().map(|(path, text)| Origin {
        name: display_name(path),
        form: text.as_ref().map_or(Form::Binary, |text| Form::Text(text.as_bytes().to_vec())),
    });
    let locator = Locator::new(own_file.as_ref().unwrap_or(script), subject.module.as_deref());
    let is_binary = matches!(subject.file, Some((_, None)));
    if subject.is_source || is_binary { locator.preferring_source() } else { locator }.report(diagnostic)
}

/// The script's verdict and what it printed.
fn heading(finished: &Finished) -> String {
    let rows = VERDICTS.iter().filter(|row| row.0 == finished.verdict);
    let mut text: String = rows.map(|&(_, word, colour)| painted(word, colour)).collect();
    text += &format!(": {}\n", harmless(&finished.name).replace('\n', " "));
    text.extend(finished.printed.iter().flat_map(|it| it.lines()).map(|line| format!("  {}\n", harmless(line))));
    text
}

fn summary(results: &[Finished], device: &str, is_checked: bool) -> String {
    let counts = VERDICTS.iter().filter_map(|&(verdict, word, colour)| {
        let count = results.iter().filter(|it| it.verdict == verdict).count();
        (count > 0).then(|| painted(&format!("{count} {word}"), colour))
    });
    let place = if is_checked { "under the checker".to_owned() } else { format!("on {}", harmless(device)) };
    let noun = if results.len() == 1 { "script" } else { "scripts" };
    format!("{} {noun} {place}: {}\n", results.len(), counts.collect::<Vec<_>>().join(", "))
}

fn painted(text: &str, colour: AnsiColor) -> String {
    let style = if output::wants_color(&io::stdout()) { colour.on_default().bold() } else { anstyle::Style::new() };
    format!("{style}{text}{style:#}")
}
