//! Reports on standard error and as JSON, which only the command and the driver need.

use std::io::Write;

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use serde_json::{Value, json};
use spirkit_spirv::Diagnostic;

use crate::report::{Mark, Place, Report};

/// The most reports that are printed at once. JSON has them all.
const MOST_PRINTED: usize = 100;

/// Whether `stream` is a terminal on which the user has not turned colour off.
pub fn wants_color(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

/// Prints reports to standard error.
pub fn print(reports: &[Report]) {
    let color = wants_color(&std::io::stderr());
    let mut texts: Vec<_> = reports.iter().take(MOST_PRINTED).map(|report| report.render(color)).collect();
    if reports.len() > MOST_PRINTED {
        let rest = Diagnostic::note(format!("{} more are not shown", reports.len() - MOST_PRINTED));
        texts.push(Report::from(rest).render(color));
    }
    // There is nowhere left to report a failure to report.
    _ = std::io::stderr().write_all(texts.join("\n").as_bytes());
}

impl Report {
    pub fn to_json(&self) -> Value {
        let Diagnostic { severity, code, message, help, .. } = &self.diagnostic;
        json!({
            "severity": severity.to_string(),
            "code": code,
            "message": message,
            "location": self.primary.as_ref().map(Mark::to_json),
            "related": self.related.iter().map(Mark::to_json).collect::<Vec<_>>(),
            "help": help,
        })
    }
}

impl Mark {
    fn to_json(&self) -> Value {
        let mut object = match &self.place {
            Place::Whole => json!({ "file": self.file }),
            Place::Word(word) => json!({ "file": self.file, "word": word }),
            Place::Line { file, line, excerpt: None } => json!({ "file": file, "line": line }),
            Place::Line { file, line, excerpt: Some(excerpt) } => {
                json!({ "file": file, "line": line, "column": excerpt.column(), "text": excerpt.meant() })
            }
        };
        if !self.label.is_empty() {
            object["label"] = self.label.as_str().into();
        }
        object
    }
}
