//! `--expect`.

use spirkit_data::Value;
use spirkit_harness::{Expectation, Mismatch, Plan};
use spirkit_job::Contents;
use spirkit_spirv::{Diagnostic, Location};

use super::args::Assignment;
use crate::Error;

pub struct Expected {
    pub target: String,
    expectation: Expectation,
}

impl Expected {
    pub fn new(plan: &Plan, assignment: &Assignment) -> Result<Self, Error> {
        let value = match assignment.file() {
            Some(path) => Value::read(path)?,
            None => Value::parse(&assignment.text())?,
        };
        Ok(Self { target: assignment.target.clone(), expectation: plan.expect(&assignment.target, &value)? })
    }

    /// The error, if the result is not as expected.
    pub fn judge(&self, plan: &Plan, contents: &Contents, tolerance: f64) -> Option<Diagnostic> {
        let target = &self.target;
        let error = match plan.mismatch(&self.expectation, contents, tolerance)? {
            Mismatch::Length { expected, actual } => {
                Diagnostic::error(format!("`{target}` has {actual} elements, and {expected} were expected"))
            }
            Mismatch::Unknown => Diagnostic::error(format!("this device cannot read `{target}` back")),
            Mismatch::Values(comparison) => {
                let values =
                    if comparison.count == 1 { "1 value".into() } else { format!("{} values", comparison.count) };
                let error = Diagnostic::error(format!("`{target}` is not as expected in {values}"));
                comparison.first.iter().fold(error, |error, it| {
                    error.with_related(
                        Location::Whole,
                        format!("{} is {}, and {} was expected", it.path, it.right, it.left),
                    )
                })
            }
        };
        Some(error.with_code("expectation"))
    }
}
