//! `spirkit check`.

mod levels;
mod portability;
pub mod sarif;

use std::path::PathBuf;

use spirkit_interp::{Kind, Level};

pub use self::levels::LevelArgs;
use super::Outcome;
use super::run::{JobArgs, Session};

#[derive(clap::Args)]
pub struct Args {
    /// Rerun at each subgroup size and under shuffled schedules, and report results that change
    #[arg(long, conflicts_with = "emit")]
    portability: bool,
    /// Write the findings as SARIF too
    #[arg(long, value_name = "FILE", conflicts_with = "emit")]
    sarif: Option<PathBuf>,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    levels: LevelArgs,
}

pub fn run(args: Args) -> Outcome {
    if let Some(path) = &args.sarif {
        sarif::check_path(path, &args.job.output)?;
    }
    let checks = args.levels.apply(args.job.device.checks())?;
    let session = Session::new(&args.job, args.job.device.open_checked(checks.clone())?)?;
    let Some(mut conclusion) = session.execute()? else { return Ok(()) };
    let is_wanted = args.portability && checks.options.levels.get(Kind::NonPortable) != Level::Off;
    if is_wanted && !conclusion.main.report.hung() {
        portability::check(&session, &checks, &mut conclusion.main).map_err(|error| session.input.failure(error))?;
    }
    if let Some(path) = &args.sarif {
        sarif::write(path, &session.input.locator().preferring_source().reports(conclusion.findings().cloned()))?;
    }
    session.conclude(Some(conclusion))
}
