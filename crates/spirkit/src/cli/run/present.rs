//! A run's results and findings, for people or as JSON.

use std::io::Write;

use serde_json::{Value, json};
use spirkit_text::harmless;

use super::compare::Verdict;
use super::timing::Timing;
use super::{Conclusion, Execution, Session};
use crate::cli::Outcome;
use crate::cli::report::{self, Report};

/// Of the JSON object.
const VERSION: u32 = 1;
/// Of the generated inputs, how many are named.
const MOST_NAMED: usize = 12;

impl Session<'_> {
    pub(super) fn present(&self, conclusion: &Conclusion) -> Outcome {
        let findings = self.plan.notes.iter().chain(conclusion.findings()).cloned();
        let reports = self.input.locator().preferring_source().reports(findings);
        if self.args.json {
            return self.print(&self.json(conclusion, &reports));
        }
        self.print(&self.lines(conclusion).iter().map(|line| harmless(line) + "\n").collect::<String>())?;
        report::print(&reports);
        if let Some(summary) = &conclusion.main.report.summary {
            _ = writeln!(std::io::stderr(), "{summary}");
        }
        Ok(())
    }

    fn shows_values(&self, execution: &Execution) -> bool {
        !self.args.quiet && !execution.report.hung()
    }

    fn lines(&self, Conclusion { main, compared }: &Conclusion) -> Vec<String> {
        let (mut lines, generated) = (Vec::new(), &self.plan.generated);
        if !generated.is_empty() {
            let (named, rest) = generated.split_at(generated.len().min(MOST_NAMED));
            let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            lines.push(format!("generated with seed {}: {}{rest}", self.args.seed, named.join(", ")));
        }
        lines.extend(main.report.printed.iter().map(|text| text.strip_suffix('\n').unwrap_or(text).to_owned()));
        if self.shows_values(main) {
            lines.extend(self.plan.results(&main.contents).text(!self.args.full));
        }
        for Execution { device, timing, .. } in [main].into_iter().chain(compared.iter().map(|(other, _)| other)) {
            lines.extend(timing.iter().map(|timing| format!("{device}: {timing}")));
        }
        if let Some((other, verdict)) = compared.as_ref().filter(|(other, it)| agrees(other, it)) {
            let how = verdict.tolerance.map_or("exactly".into(), |tolerance| format!("within {tolerance}"));
            lines.push(format!("{} and {} agree {how}", main.device, other.device));
        }
        lines
    }

    fn json(&self, Conclusion { main, compared }: &Conclusion, reports: &[Report]) -> String {
        let comparison = compared.as_ref().map(|(other, verdict)| {
            let differences = verdict.comparison.first.iter();
            json!({
                "device": other.device,
                "agree": agrees(other, verdict),
                "tolerance": verdict.tolerance,
                "schedule_dependent": verdict.depends_on_schedule,
                "differences": verdict.comparison.count,
                "first": differences.map(|it| json!({ "path": it.path, "values": [it.left, it.right] })).collect::<Value>(),
                "time": other.timing.as_ref().map(Timing::to_json),
            })
        });
        let mut object = json!({
            "version": VERSION,
            "device": main.device,
            "entry": self.plan.job.entry,
            "groups": self.plan.job.groups,
            "seed": self.args.seed,
            "generated": self.plan.generated,
            "printed": main.report.printed,
            "findings": reports.iter().map(Report::to_json).collect::<Value>(),
            "checked": main.report.summary,
            "time": main.timing.as_ref().map(Timing::to_json),
            "compare": comparison,
        })
        .to_string();
        // The results may be millions of numbers, so they are never held as a tree.
        let results = if self.shows_values(main) { self.plan.results(&main.contents).json() } else { "null".into() };
        object.pop();
        format!("{object},\"results\":{results}}}\n")
    }
}

fn agrees(other: &Execution, verdict: &Verdict) -> bool {
    verdict.comparison.count == 0 && !other.report.hung()
}
