//! `spirkit check`.

mod levels;
mod portability;
pub mod sarif;

use std::path::PathBuf;

use spirkit_cpu::Engine;
use spirkit_interp::{Kind, Level, Totals};
use spirkit_spirv::Diagnostic;

pub use self::levels::LevelArgs;
use super::Outcome;
use super::run::{JobArgs, Session};
use crate::run::{Purpose, check_options};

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
    let mut options = args.levels.apply(check_options(args.job.device.timeout))?;
    options.footprints = args.stats;
    let checker = args.job.device.observed(Engine::Checker(options.clone()))?;
    let session = Session::new(&args.job, checker.clone(), Purpose::Check)?;
    let mut conclusion = session.execute()?;
    let totals = checker.totals();
    conclusion.checked = Some(totals);
    if args.stats {
        let Totals { shadow_bytes, touched_bytes, .. } = totals;
        let touched = format!("{touched_bytes} bytes of buffers and images touched");
        let note = format!("the check took {shadow_bytes} bytes of shadow memory, for {touched}");
        conclusion.main.report.findings.push(Diagnostic::note(note).with_code("stats"));
    }
    let is_wanted = args.portability && options.levels.get(Kind::NonPortable) != Level::Off;
    let mut reruns = String::new();
    if is_wanted && !conclusion.main.report.hung {
        let reran = portability::check(&session, &options, &mut conclusion.main);
        reruns = reran.map_err(|error| session.planned.module.job_error(error))?;
    }
    conclusion.summary = Some(totals.verdict(options.levels, conclusion.findings()) + &reruns);
    if let Some(path) = &args.sarif {
        sarif::write(
            path,
            &session.planned.module.locator().preferring_source().reports(conclusion.findings().cloned()),
        )?;
    }
    session.conclude(conclusion)
}
