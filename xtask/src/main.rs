//! Development tasks, a module each: `cargo xtask TASK [ARGUMENTS]`.

mod bench;
mod chart;
mod grammar;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Task {
    name: &'static str,
    about: &'static str,
    run: fn(&[String]) -> Result,
}

const TASKS: &[Task] = &[
    Task { name: "bench", about: "[PART]  time spirkit against its peers", run: bench::run },
    Task { name: "chart", about: "REPORT.json  tabulate and draw the reference benchmark's report", run: chart::run },
    Task {
        name: "grammar",
        about: "[--check]  regenerate the SPIR-V tables from Khronos's grammar",
        run: grammar::run,
    },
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
