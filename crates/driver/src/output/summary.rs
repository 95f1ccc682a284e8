//! What is said when the program ends.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use spirkit_interp::Record;
use spirkit_text::harmless;

use super::{Call, Notice};
use crate::Options;

/// The profile, the count of dumps and the closing line of a check, as far as the options ask for them.
pub struct Summary {
    options: Options,
    /// By name and code.
    pipelines: BTreeMap<(String, u64), Totals>,
    blind_spots: BTreeSet<String>,
    errors: u64,
    warnings: u64,
    repeats: u64,
    /// Dispatches, and draws.
    dumped: [u64; 2],
    pub record: Record,
    /// Of each finding.
    pub sarif_results: Vec<serde_json::Value>,
}

#[derive(Default)]
struct Totals {
    is_drawing: bool,
    /// Its dispatches or its draws.
    runs: u64,
    checked: u64,
    compile: Duration,
    run: Duration,
}

impl Summary {
    pub fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            pipelines: BTreeMap::new(),
            blind_spots: BTreeSet::new(),
            errors: 0,
            warnings: 0,
            repeats: 0,
            dumped: [0; 2],
            record: Record::default(),
            sarif_results: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, notice: &Notice) {
        match notice {
            Notice::Text(_) => {}
            Notice::BlindSpot(text) => _ = self.blind_spots.insert(text.clone()),
            Notice::Finding { is_error, sarif, .. } => {
                self.errors += u64::from(*is_error);
                self.warnings += u64::from(!is_error);
                self.sarif_results.push(sarif.clone());
            }
            Notice::Ran { pipeline, code, call, count, checked, repeats, compile, run } => {
                let totals = self.pipelines.entry((pipeline.clone(), *code)).or_default();
                totals.is_drawing = *call == Call::Draw;
                totals.runs += count;
                totals.checked += count * u64::from(*checked);
                totals.compile += *compile;
                totals.run += *run;
                self.repeats += repeats;
            }
            Notice::Record(record) => self.record.merge(record),
            Notice::Dumped(call) => self.dumped[*call as usize] += 1,
        }
    }

    /// Whether a check found an error.
    pub fn has_errors(&self) -> bool {
        self.options.check && self.errors > 0
    }

    /// Whether a check found an error or had nothing to look at, so that the exit status is 1.
    pub fn has_failed(&self) -> bool {
        self.options.check && (self.errors > 0 || self.pipelines.values().all(|totals| totals.checked == 0))
    }

    /// Whether no shader ran and nothing went wrong, as in a process that only lists devices.
    pub(super) fn is_idle(&self) -> bool {
        self.pipelines.is_empty() && self.errors == 0
    }

    /// Notes that the program failed by itself, so that a check saw only what ran until then.
    pub fn program_failed(&mut self, status: i32) {
        self.blind_spots.insert(format!("the program ended with status {status}, perhaps before all its work"));
    }

    fn write_profile(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: Vec<_> = self.pipelines.iter().map(|((name, _), totals)| (name.as_str(), totals)).collect();
        rows.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.run));
        let all = Totals {
            runs: rows.iter().map(|(_, totals)| totals.runs).sum(),
            compile: rows.iter().map(|(_, totals)| totals.compile).sum(),
            run: rows.iter().map(|(_, totals)| totals.run).sum(),
            ..Totals::default()
        };
        let runs = if rows.iter().any(|(_, totals)| totals.is_drawing) { "calls" } else { "dispatches" };
        writeln!(f, "    run ms   share  {runs:>10}     each ms  compile ms  pipeline")?;
        for (name, totals) in rows.into_iter().chain([("(all)", &all)]) {
            let [run, compile, whole] = [totals.run, totals.compile, all.run].map(|time| time.as_secs_f64() * 1e3);
            let (share, count) = (100.0 * run / whole.max(f64::MIN_POSITIVE), totals.runs);
            let each = run / count.max(1) as f64;
            writeln!(f, "{run:10.2}  {share:5.1}%  {count:10}  {each:10.3}  {compile:10.2}  {}", harmless(name))?;
        }
        Ok(())
    }

    fn write_check(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checked: u64 = self.pipelines.values().map(|totals| totals.checked).sum();
        let skipped = self.pipelines.values().map(|totals| totals.runs).sum::<u64>() - checked;
        let pipelines = self.pipelines.values().filter(|totals| totals.checked > 0).count() as u64;
        if checked == 0 && self.errors == 0 {
            let why = if skipped > 0 { "no pipeline that ran has that name" } else { "no shader ran on this driver" };
            return writeln!(f, "spirkit: error: nothing was checked, since {why}");
        }
        for blind_spot in &self.blind_spots {
            writeln!(f, "spirkit: note: {blind_spot}")?;
        }
        let draws: u64 = self.pipelines.values().filter(|totals| totals.is_drawing).map(|totals| totals.checked).sum();
        write!(f, "spirkit: checked {} of {}", calls([checked - draws, draws]), count(pipelines, "pipeline", "s"))?;
        if skipped > 0 {
            write!(f, " ({skipped} more left out by name)")?;
        }
        write!(f, ": {}, {}", count(self.errors, "error", "s"), count(self.warnings, "warning", "s"))?;
        if let accepted @ 1.. = self.record.accepted.0.len() {
            write!(f, ", {accepted} accepted")?;
        }
        if self.repeats > 0 {
            let later = if draws > 0 { "work" } else { "dispatches" };
            write!(f, ", and {} in later {later}", count(self.repeats, "repeat", "s"))?;
        }
        writeln!(f)
    }
}

fn count(count: u64, noun: &str, plural: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

fn calls([dispatches, draws]: [u64; 2]) -> String {
    match (dispatches, draws) {
        (_, 0) => count(dispatches, "dispatch", "es"),
        (0, _) => count(draws, "draw", "s"),
        _ => format!("{} and {}", count(dispatches, "dispatch", "es"), count(draws, "draw", "s")),
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.options.profile {
            self.write_profile(f)?;
        }
        if let Some(folder) = &self.options.dump {
            writeln!(f, "spirkit: saved {} in {}", calls(self.dumped), folder.display())?;
        }
        if self.options.check { self.write_check(f) } else { Ok(()) }
    }
}
