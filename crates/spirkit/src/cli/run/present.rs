//! A run's results and findings, for people or as JSON.

use std::io::Write;

use serde_json::{Map, Value, json};
use spirkit_data::FileFormat;
use spirkit_harness::Difference;
use spirkit_job::Command;
use spirkit_spirv::Diagnostic;
use spirkit_text::{harmless_json, on_one_line};

use super::compare::Verdict;
use super::timing::Timing;
use super::{Conclusion, Execution, Session, own_stage};
use crate::Missing;
use crate::cli::Outcome;
use crate::cli::report::{self, Report};

/// Of the JSON object.
const VERSION: u32 = 1;
/// Of the generated inputs, how many are named.
const MOST_NAMED: usize = 12;

impl Session {
    pub(super) fn present(&self, conclusion: &Conclusion) -> Outcome {
        let (text, reports) = self.words(conclusion);
        self.print(&text)?;
        report::print(&reports);
        if let Some(summary) = &conclusion.summary
            && !self.args.json
        {
            _ = writeln!(std::io::stderr(), "{summary}");
        }
        Ok(())
    }

    /// What is for the output, and what is for standard error.
    pub fn words(&self, conclusion: &Conclusion) -> (String, Vec<Report>) {
        let mut reports = self.planned.reports(conclusion.findings());
        if self.args.json {
            return (self.json(conclusion, &reports), Vec::new());
        }
        reports.extend(self.remarks(conclusion).into_iter().map(Report::from));
        (self.lines(conclusion).iter().map(|line| on_one_line(line) + "\n").collect(), reports)
    }

    /// What a person may not have expected, and a program that reads JSON has no use for.
    fn remarks(&self, conclusion: &Conclusion) -> Vec<Diagnostic> {
        let results = self.planned.plan.results(&conclusion.main.contents);
        let mut remarks = Vec::new();
        let saves = self.args.outputs.len() + self.workgroup_outputs.len() + conclusion.files.len() > 0;
        if saves && conclusion.findings().any(Diagnostic::is_error) {
            remarks.push(Diagnostic::note("because of the errors, `--out` has saved nothing"));
            return remarks;
        }
        for output in self.args.outputs.iter().filter(|it| matches!(FileFormat::of(it.path()), Ok(FileFormat::Png))) {
            if let count @ 1.. = results.clamped_in_picture(&output.target) {
                let file = output.path().display();
                let range = "0 to 1 for floats, 0 to 255 for integers";
                remarks.push(Diagnostic::note(format!("{file}: {count} of the numbers were clamped ({range})")));
            }
        }
        remarks
    }

    fn shows_values(&self, execution: &Execution) -> bool {
        !self.args.quiet && !execution.report.hung
    }

    fn lines(&self, Conclusion { main, compared, .. }: &Conclusion) -> Vec<String> {
        let (mut lines, generated) = (Vec::new(), &self.planned.plan.generated);
        if !generated.is_empty() {
            let (named, rest) = generated.split_at(generated.len().min(MOST_NAMED));
            let rest = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            let how = match self.args.missing {
                Missing::Zero => "set to zero".into(),
                _ => format!("generated with seed {}", self.args.seed),
            };
            lines.push(format!("{how}: {}{rest}", named.join(", ")));
        }
        let values = self.planned.plan.results(&main.contents).generated();
        lines.extend(values.iter().map(|it| format!("  {} starts as {}", it.name, it.value)));
        for text in &main.report.printed {
            lines.extend(text.strip_suffix('\n').unwrap_or(text).split('\n').map(str::to_owned));
        }
        if self.shows_values(main) {
            lines.extend(self.planned.plan.results(&main.contents).text(!self.args.full));
        }
        if !self.expected.is_empty() && !main.report.has_errors() {
            let targets: Vec<&str> = self.expected.iter().map(|it| it.target.as_str()).collect();
            lines.push(format!("as expected: {}", targets.join(", ")));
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

    fn json(
        &self,
        Conclusion { main, checked, summary, compared, watched, .. }: &Conclusion,
        reports: &[Report],
    ) -> String {
        let comparison = compared.as_ref().map(|(other, verdict)| {
            let difference = |it: &Difference| json!({ "path": it.path, "values": [it.left, it.right] });
            json!({
                "device": other.device,
                "agree": agrees(other, verdict),
                "tolerance": verdict.tolerance,
                "schedule_dependent": verdict.depends_on_schedule,
                "differences": verdict.comparison.count,
                "first": verdict.comparison.first.iter().map(difference).collect::<Value>(),
                "time": other.timing.as_ref().map(Timing::to_json),
            })
        });
        let checked = checked.map(|totals| {
            json!({
                "invocations": totals.invocations,
                "accesses": totals.accesses,
                "complete": !totals.lost_order && !main.report.hung,
                "summary": summary,
            })
        });
        let values = self.planned.plan.results(&main.contents).generated();
        let values: Map<_, _> = values.into_iter().map(|it| (it.name, it.value.into())).collect();
        let passes: Vec<Value> = self.planned.plan.job.commands.iter().map(pass_as_json).collect();
        let mut object = json!({
            "version": VERSION,
            "device": main.device,
            "entry": passes[0]["entry"],
            "groups": passes[0]["groups"],
            "passes": passes,
            "seed": self.args.seed,
            "generated": self.planned.plan.generated,
            "generated_values": values,
            "printed": main.report.printed,
            "findings": reports.iter().map(Report::to_json).collect::<Value>(),
            "checked": checked,
            "time": main.timing.as_ref().map(Timing::to_json),
            "compare": comparison,
        });
        if !watched.is_empty() {
            object["watched"] = watched.clone().into();
        }
        // The results may be millions of numbers, so they are never held as a tree.
        let mut text = harmless_json(&object.to_string()).into_owned();
        text.pop();
        text += ",\"results\":";
        if self.shows_values(main) {
            self.planned.plan.results(&main.contents).write_json(&mut text);
        } else {
            text += "null";
        }
        text + "}\n"
    }
}

fn pass_as_json(command: &Command) -> Value {
    let entry = &own_stage(command).entry;
    match command {
        Command::Dispatch(pass) => json!({ "entry": entry, "groups": pass.groups }),
        Command::Draw(pass) => json!({ "entry": entry, "groups": null, "size": pass.size }),
    }
}

fn agrees(other: &Execution, verdict: &Verdict) -> bool {
    verdict.comparison.count == 0 && !other.report.hung
}
