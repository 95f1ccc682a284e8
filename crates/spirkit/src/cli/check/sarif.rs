//! Findings as a log in SARIF 2.1.0, which code hosts and editors read.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use spirkit_interp::Kind;

use crate::cli::report::Report;
use crate::cli::{Outcome, output};

pub fn write<'a>(path: &Path, reports: impl IntoIterator<Item = &'a Report>) -> Outcome {
    write_results(path, &reports.into_iter().map(spirkit_report::sarif_result).collect::<Vec<_>>())
}

pub fn write_results(path: &Path, results: &[Value]) -> Outcome {
    let codes: BTreeSet<&str> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rule = |code: &str| {
        let about = code.parse::<Kind>().map_or(code, |kind| kind.description());
        json!({ "id": code, "shortDescription": { "text": about } })
    };
    let rules: Value = codes.into_iter().map(rule).collect();
    let document = json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "spirkit", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "results": results,
        }],
    });
    output::write_json(path, &format!("{document:#}"))
}
