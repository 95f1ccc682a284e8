//! `spirkit check`.

mod levels;
mod portability;
pub mod sarif;

use std::path::PathBuf;

use spirkit_interp::{Kind, Level, Totals};
use spirkit_spirv::Diagnostic;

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
    /// Say how much shadow memory the check took, and how much memory the shader touched
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    levels: LevelArgs,
}

pub fn run(args: Args) -> Outcome {
    if let Some(path) = &args.sarif {
        sarif::check_path(path, &args.job.output)?;
    }
    let mut checks = args.levels.apply(args.job.device.checks())?;
    checks.options.footprints = args.stats;
    let session = Session::new(&args.job, args.job.device.open_checked(checks.clone())?)?;
    let Some(mut conclusion) = session.execute()? else { return Ok(()) };
    if args.stats {
        let Totals { shadow_bytes, touched_bytes, .. } = checks.totals();
        let note = format!(
            "the check took {shadow_bytes} bytes of shadow memory, for {touched_bytes} bytes of buffers and images touched"
        );
        conclusion.main.report.findings.push(Diagnostic::note(note).with_code("stats"));
    }
    let is_wanted = args.portability && checks.options.levels.get(Kind::NonPortable) != Level::Off;
    if is_wanted && !conclusion.main.report.hung() {
        portability::check(&session, &checks, &mut conclusion.main).map_err(|error| session.input.failure(error))?;
    }
    if let Some(path) = &args.sarif {
        sarif::write(path, &session.input.locator().preferring_source().reports(conclusion.findings().cloned()))?;
    }
    session.conclude(Some(conclusion))
}
