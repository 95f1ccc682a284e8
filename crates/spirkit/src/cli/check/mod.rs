//! `spirkit check`.

mod edge_cases;
pub mod findings;
mod portability;
mod reruns;
pub mod sarif;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use spirkit_cpu::Engine;
use spirkit_interp::{Kind, Level, Totals};
use spirkit_job::ShaderStage;
use spirkit_spirv::Diagnostic;

pub use self::findings::FindingArgs;
use self::reruns::Reruns;
use super::Outcome;
use super::run::{JobArgs, Session, own_stage};
use crate::run::{Purpose, check_options};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobArgs,
    #[command(flatten)]
    findings: FindingArgs,
    /// Rerun at each subgroup size and under other schedules, and report what only some devices would get right
    #[arg(help_heading = "Findings", long)]
    portability: bool,
    /// Write the findings as SARIF too
    #[arg(help_heading = "Findings", long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Say how much shadow memory the check took, how much memory the shader touched, and which engine ran it
    #[arg(help_heading = "Findings", long)]
    stats: bool,
    /// Print each step of the invocation with this global id, or of this vertex or pixel, with its values
    #[arg(help_heading = "Findings", long, value_name = "X[,Y[,Z]]", value_parser = super::run::invocation)]
    trace: Option<[u32; 3]>,
}

pub fn run(args: Args) -> Outcome {
    args.job.check_paths(args.findings.record.paths().chain(args.sarif.as_deref()))?;
    let mut options = check_options(args.job.device.timeout);
    // Elsewhere a later dispatch may fill the holes.
    options.levels.set(Kind::UnwrittenOutput, Level::Warning);
    options.footprints = args.stats;
    options.coverage = true;
    options.portability = args.portability;
    let options = args.findings.apply(options)?;
    let checker = args.job.device.observed(Engine::Checker(options.clone()))?;
    let session = Session::new(&args.job, checker.clone(), Purpose::Check)?;
    if let Some(invocation) = args.trace {
        session.check_invocation(invocation)?;
    }
    let mut conclusion = session.execute()?;
    if let Some(invocation) = args.trace {
        session.trace_again(invocation, &mut conclusion.main.report)?;
    }

    let (main, record) = (&conclusion.main, checker.record());
    let mut reruns =
        Reruns { session: &session, options: &options, main, findings: Vec::new(), done: Vec::new(), record };
    let job_error = |error| session.planned.module.job_error(error);
    reruns.with_edge_cases().map_err(job_error)?;
    if args.portability && !main.report.hung {
        reruns.for_portability().map_err(job_error)?;
    }
    let Reruns { findings, done, record, .. } = reruns;
    let mut totals = checker.totals();
    totals.accepted = totals.accepted.max(record.accepted.0.len() as u64);
    conclusion.main.report.findings.extend(findings);
    if let Some(command) = session.planned.plan.job.commands.first() {
        conclusion.main.report.findings.extend(clashing_constants(own_stage(command)));
    }
    if args.stats {
        conclusion.main.report.findings.push(stats(totals));
    }

    let mut clauses = vec![totals.verdict(options.levels, conclusion.findings())];
    clauses.extend(record.coverage.describe());
    if !done.is_empty() {
        clauses.push(format!("reran {}", done.join("; ")));
    }
    conclusion.checked = Some(totals);
    conclusion.summary = Some(clauses.join("; "));
    args.findings.record.write(&record)?;
    if let Some(path) = &args.sarif {
        let locator = session.planned.module.locator().preferring_source();
        sarif::write(path, &locator.reports(conclusion.findings().cloned()))?;
    }
    session.conclude(conclusion)
}

/// Constants that share an id are one under any pipeline that sets it. With different defaults they are not, and a
/// correct shader then runs in a way that its author never meant.
fn clashing_constants(stage: &ShaderStage) -> Vec<Diagnostic> {
    let mut defaults: BTreeMap<u32, BTreeSet<u64>> = BTreeMap::new();
    for constant in spirkit_ir::spec_constants(&stage.module) {
        defaults.entry(constant.id).or_default().insert(constant.default);
    }
    defaults.retain(|id, values| values.len() > 1 && !stage.specialization.contains_key(id));
    let note = |id| {
        Diagnostic::note(format!(
            "specialisation constants with different defaults share the id {id}, which was not set"
        ))
        .with_code("constants")
        .with_help(format!("give them the value that the program would, as in `--spec {id}=VALUE`"))
    };
    defaults.into_keys().map(note).collect()
}

fn stats(Totals { shadow_bytes, touched_bytes, screened, replayed, dispatches, unscreened, .. }: Totals) -> Diagnostic {
    let touched = format!("{touched_bytes} bytes of buffers and images touched");
    let engine = match unscreened {
        _ if screened == dispatches && replayed > 0 => {
            format!("it ran on the JIT, and {replayed} of its workgroups again on the interpreter")
        }
        _ if screened == dispatches => "it ran on the JIT".to_owned(),
        Some(why) => format!("it ran on the interpreter, since {why}"),
        None => "it ran on the interpreter".to_owned(),
    };
    Diagnostic::note(format!("the check took {shadow_bytes} bytes of shadow memory, for {touched}; {engine}"))
        .with_code("stats")
}
