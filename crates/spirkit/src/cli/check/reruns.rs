//! Checks a job again in other circumstances, and keeps the findings that are new.

use std::collections::BTreeSet;

use spirkit_cpu::{Cpu, Engine};
use spirkit_interp::{CheckOptions, Record};
use spirkit_job::{Device, Error, Job, Outcome};
use spirkit_spirv::{Diagnostic, Location};

use crate::cli::run::{Execution, Session};

pub struct Reruns<'a> {
    pub session: &'a Session,
    pub options: &'a CheckOptions,
    /// The first run.
    pub main: &'a Execution,
    pub findings: Vec<Diagnostic>,
    /// What was rerun, as phrases for the closing line.
    pub done: Vec<String>,
    /// Of all runs, the first included.
    pub record: Record,
}

impl Reruns<'_> {
    pub fn run(&mut self, job: &Job, options: CheckOptions, threads: Option<usize>) -> Result<Outcome, Error> {
        let checker = Cpu::new(Engine::Checker(options), threads);
        let mut outcome = checker.run(job)?;
        outcome.report.merge_stages();
        self.record.merge(&checker.record());
        Ok(outcome)
    }

    pub fn all_findings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.main.report.findings.iter().chain(&self.findings)
    }

    /// Keeps the findings that no earlier run had.
    pub fn add_new(&mut self, findings: Vec<Diagnostic>, when: &str) {
        for mut finding in findings {
            let is_same = |known: &Diagnostic| known.code == finding.code && self.lines(known) == self.lines(&finding);
            if !self.all_findings().any(is_same) {
                finding.message = format!("{when}: {}", finding.message);
                self.findings.push(finding);
            }
        }
    }

    /// What a finding points at, whichever side of a race came first.
    fn lines(&self, finding: &Diagnostic) -> BTreeSet<Location> {
        let line = |location: &Location| match location {
            Location::Inst(index) if let Some(line) = self.session.planned.module.spirv.source_line(*index) => {
                spirkit_spirv::SourceLine { column: 0, ..line }.into()
            }
            _ => location.clone(),
        };
        finding.related.iter().map(|label| &label.location).chain([&finding.location]).map(line).collect()
    }
}

/// As in "a, b and c".
pub fn listed(items: &[impl ToString]) -> String {
    let items: Vec<String> = items.iter().map(ToString::to_string).collect();
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
