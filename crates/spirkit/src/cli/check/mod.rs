//! `spirkit check`.

mod levels;
mod portability;
pub mod sarif;

use std::path::PathBuf;

use spirkit_interp::{Kind, Level, Totals};
use spirkit_job::Groups;
use spirkit_spirv::Diagnostic;

pub use self::levels::LevelArgs;
use super::run::{JobArgs, Session};
use super::{Failure, Outcome};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    levels: LevelArgs,
    /// Rerun at each subgroup size and under shuffled schedules, and report results that change
    #[arg(help_heading = "Findings", long)]
    portability: bool,
    /// Write the findings as SARIF too
    #[arg(help_heading = "Findings", long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Say how much shadow memory the check took, and how much memory the shader touched
    #[arg(help_heading = "Findings", long)]
    stats: bool,
}

pub fn run(args: Args) -> Outcome {
    args.job.check_paths(args.sarif.as_deref())?;
    if args.job.groups.is_some_and(|groups| groups.contains(&0)) {
        return Err(Failure::usage("a dispatch of no workgroups leaves nothing to check"));
    }
    let mut checks = args.levels.apply(args.job.device.checks())?;
    checks.options.footprints = args.stats;
    let session = Session::new(&args.job, args.job.device.open_checked(checks.clone())?, Groups::CoveringOrSeveral)?;
    let mut conclusion = session.execute()?;
    let totals = checks.totals();
    conclusion.checked = Some(totals);
    if args.stats {
        let Totals { shadow_bytes, touched_bytes, .. } = totals;
        let touched = format!("{touched_bytes} bytes of buffers and images touched");
        let note = format!("the check took {shadow_bytes} bytes of shadow memory, for {touched}");
        conclusion.main.report.findings.push(Diagnostic::note(note).with_code("stats"));
    }
    let is_wanted = args.portability && checks.options.levels.get(Kind::NonPortable) != Level::Off;
    let mut reruns = String::new();
    if is_wanted && !conclusion.main.report.hung() {
        let reran = portability::check(&session, &checks, &mut conclusion.main);
        reruns = reran.map_err(|error| session.input.failure(error))?;
    }
    conclusion.main.report.summary = Some(totals.verdict(checks.options.levels, conclusion.findings()) + &reruns);
    if let Some(path) = &args.sarif {
        sarif::write(path, &session.input.locator().preferring_source().reports(conclusion.findings().cloned()))?;
    }
    session.conclude(conclusion)
}
