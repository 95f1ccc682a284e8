//! What a run leaves for later ones: its findings as a baseline, and its coverage.
//!
//! A baseline is JSON. Lines are named by their text, so that it outlives edits elsewhere in the file:
//!
//! ```json
//! {"version": 1, "findings": [{"kind": "data-race", "at": [{"file": "sum.wgsl", "code": "total += x;"}]}]}
//! ```

use std::collections::BTreeSet;
use std::str::FromStr;

use serde_json::{Value, json};

use super::{Acceptance, Coverage, Kind, Report, Spot};

const VERSION: u64 = 1;

/// Findings that are known, and accepted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline(pub BTreeSet<Acceptance>);

/// What is kept of any number of checked dispatches, beside their totals.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    /// Would accept all that they found.
    pub baseline: Baseline,
    /// The part of that which was accepted.
    pub accepted: Baseline,
    pub coverage: Coverage,
}

impl Record {
    pub fn add(&mut self, report: &Report) {
        // A hang leaves the rest of its dispatch unchecked, so it can never pass.
        let findings = report.findings.iter().chain(&report.accepted).filter(|finding| finding.kind != Kind::Hang);
        self.baseline.0.extend(findings.map(|finding| finding.acceptance.clone()));
        self.accepted.0.extend(report.accepted.iter().map(|finding| finding.acceptance.clone()));
        self.coverage.add(&report.coverage);
    }

    pub fn merge(&mut self, other: &Record) {
        self.baseline.0.extend(other.baseline.0.iter().cloned());
        self.accepted.0.extend(other.accepted.0.iter().cloned());
        self.coverage.add(&other.coverage);
    }
}

impl Baseline {
    pub fn to_json(&self) -> String {
        let finding = |Acceptance { kind, spot, other_side }: &Acceptance| {
            let spots = [spot].into_iter().chain(other_side.iter().filter(|&other| other != spot));
            json!({ "kind": kind.name(), "at": spots.map(spot_to_json).collect::<Value>() })
        };
        format!("{:#}\n", json!({ "version": VERSION, "findings": self.0.iter().map(finding).collect::<Value>() }))
    }
}

impl FromStr for Baseline {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let file: Value = serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?;
        match file["version"].as_u64() {
            Some(VERSION) => {}
            Some(other) => return Err(format!("it has version {other}, and this spirkit reads version {VERSION}")),
            None => return Err("it has no `version`".to_owned()),
        }
        let findings = file["findings"].as_array().ok_or("it has no list of `findings`")?;
        let read = |(finding, number)| acceptance(finding).map_err(|why| format!("in finding {number}, {why}"));
        findings.iter().zip(1..).map(read).collect::<Result<_, _>>().map(Self)
    }
}

fn acceptance(finding: &Value) -> Result<Acceptance, String> {
    let kind = finding["kind"].as_str().unwrap_or_default().parse().map_err(|why| format!("`kind` is wrong: {why}"))?;
    let spots: Option<Vec<Spot>> = finding["at"].as_array().and_then(|spots| spots.iter().map(spot).collect());
    match spots.as_deref() {
        Some([spot @ other] | [spot, other]) => {
            Ok(Acceptance { kind, spot: spot.clone(), other_side: Some(other.clone()) })
        }
        _ => Err("`at` is not a list of one or two places".to_owned()),
    }
}

fn spot_to_json(spot: &Spot) -> Value {
    match spot {
        Spot::Line { file, line } => json!({ "file": file, "line": line }),
        Spot::Code { file, text } => json!({ "file": file, "code": text }),
        Spot::Variable { file, name } => json!({ "file": file, "variable": name }),
        Spot::Instruction { entry, index } => json!({ "entry": entry, "instruction": index }),
        Spot::Named(name) => json!({ "name": name }),
    }
}

fn spot(spot: &Value) -> Option<Spot> {
    let text = |key: &str| spot[key].as_str().map(str::to_owned);
    let number = |key: &str| u32::try_from(spot[key].as_u64()?).ok();
    Some(match (text("file"), text("code"), text("variable")) {
        (Some(file), Some(text), _) => Spot::Code { file, text },
        (Some(file), _, Some(name)) => Spot::Variable { file, name },
        (Some(file), ..) => Spot::Line { file, line: number("line")? },
        (None, ..) if let Some(name) = text("name") => Spot::Named(name),
        (None, ..) => Spot::Instruction { entry: text("entry")?, index: number("instruction")? },
    })
}
