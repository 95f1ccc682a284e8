//! Development tasks, a module each: `cargo xtask TASK [ARGUMENTS]`.

mod bench;
mod chart;
mod dist;
mod grammar;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Task {
    name: &'static str,
    about: &'static str,
    run: fn(&[String]) -> Result,
}

const TASKS: &[Task] = &[
    Task { name: "bench", about: "[PART]  time spirkit against its peers", run: bench::run },
    Task { name: "chart", about: "REPORT.json  tabulate and draw the reference benchmark's report", run: chart::run },
    Task { name: "dist", about: "[COMMAND FOLDER]  make the release archive and the Python wheel", run: dist::run },
    Task {
        name: "grammar",
        about: "[--check]  regenerate the SPIR-V tables from Khronos's grammar",
        run: grammar::run,
    },
    Task { name: "wheel", about: "FOLDER [COMMAND]  make only the wheel", run: dist::run_wheel },
];

/// The root of the repository.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

/// The prefix under which the Khronos tools and headers are installed.
fn peers() -> Result<PathBuf> {
    let prefix = std::env::var_os("SPIRKIT_PEERS");
    Ok(prefix.ok_or("set SPIRKIT_PEERS to the prefix that holds the Khronos tools and headers")?.into())
}

/// What a program prints, if it succeeds. Its errors are shown as they come.
fn output_of(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.stderr(Stdio::inherit()).output().map_err(|error| format!("{command:?}: {error}"))?;
    if output.status.success() { Ok(output.stdout) } else { Err(format!("{command:?} failed").into()) }
}

/// What Cargo prints, when it runs in the repository with these arguments.
fn cargo(arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8(output_of(Command::new(env!("CARGO")).args(arguments).arg("--locked").current_dir(root()))?)?)
}

/// Makes a release build of the command, and returns its path.
fn build_release() -> Result<PathBuf> {
    let messages = cargo(&["build", "--release", "--package=spirkit", "--message-format=json-render-diagnostics"])?;
    let executable = |line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into());
    Ok(messages.lines().find_map(executable).ok_or("Cargo built no command")?)
}

fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some(task) = TASKS.iter().find(|task| arguments.first().is_some_and(|name| name == task.name)) else {
        eprintln!("usage: cargo xtask TASK");
        for task in TASKS {
            eprintln!("  {} {}", task.name, task.about);
        }
        return ExitCode::from(2);
    };
    match (task.run)(&arguments[1..]) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
