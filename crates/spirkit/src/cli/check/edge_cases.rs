//! Reruns with generated inputs of the kinds that break kernels.
//!
//! The shader may never be given such inputs, and many have no meaning on them: the root of a negative number, say. So
//! these runs look at how invocations get along, which a shader should get right on any input, and only warn of the rest.

use std::time::Duration;

use spirkit_harness::EdgeCase;
use spirkit_interp::{CheckOptions, Kind, Level};
use spirkit_job::{Error, Job};
use spirkit_spirv::{Diagnostic, Severity};

use super::reruns::{Reruns, listed};
use crate::cli::run::is_kind;
use crate::run::Purpose;

const KEPT_AS_ERRORS: [Kind; 4] = [Kind::DataRace, Kind::AtomicReset, Kind::DivergentBarrier, Kind::ForwardProgress];

fn name(case: EdgeCase) -> &'static str {
    match case {
        EdgeCase::ShortCounts => "counts one short",
        EdgeCase::ZeroFloats => "zero floats",
        EdgeCase::NegativeFloats => "negative floats",
        EdgeCase::InfiniteFloats => "infinite floats",
        EdgeCase::Thresholds(_) => "values that it tests for",
    }
}

fn has_same_inputs(one: &Job, other: &Job) -> bool {
    one.memories.iter().map(|(_, memory)| &memory.bytes).eq(other.memories.iter().map(|(_, memory)| &memory.bytes))
}

impl Reruns<'_> {
    /// Stops at the first error, as the rest would mostly repeat it.
    pub fn with_edge_cases(&mut self) -> Result<(), Error> {
        let session = self.session;
        let mut tried = Vec::new();
        let mut last_job = None;
        if session.planned.plan.generated.is_empty() || !session.run.is_repeatable() {
            return Ok(());
        }
        for case in EdgeCase::all() {
            if self.all_findings().any(Diagnostic::is_error) {
                break;
            }
            let Ok(planned) = session.run.plan_with(Purpose::Check, Some(case)) else { continue };
            if last_job.iter().chain([&session.planned.plan.job]).any(|job| has_same_inputs(job, &planned.plan.job)) {
                continue;
            }
            let options = self.edge_case_options(case);
            let report = self.run(&planned.plan.job, options, session.args.device.threads())?.report;
            let mut findings = report.findings;
            // That a run was stopped is always an error of its own, beside the warning that names the loop.
            findings.retain(|it| !(is_kind(it, Kind::Hang) && it.severity == Severity::Error));
            if let EdgeCase::Thresholds(_) = case {
                // A limit that the shader tests for may well be more than the generated arrays hold, or take long.
                findings.retain(|it| !is_kind(it, Kind::OutOfBounds) && !is_kind(it, Kind::Hang));
            }
            self.add_new(findings, &format!("with {}", name(case)));
            tried.push(name(case));
            last_job = Some(planned.plan.job);
            // The next would most likely wait as long.
            if report.hung && matches!(case, EdgeCase::Thresholds(_)) {
                break;
            }
        }
        tried.dedup();
        if !tried.is_empty() {
            self.done.push(format!("with {}", listed(&tried)));
        }
        Ok(())
    }

    fn edge_case_options(&self, case: EdgeCase) -> CheckOptions {
        let mut options = self.options.clone();
        for &kind in Kind::ALL.iter().filter(|kind| !KEPT_AS_ERRORS.contains(kind)) {
            if options.levels.get(kind) == Level::Error {
                options.levels.set(kind, Level::Warning);
            }
        }
        // These say only that the inputs were unusual.
        let mut ignored = vec![Kind::UnwrittenOutput, Kind::SameValueRace, Kind::DiscardedRead];
        if case != EdgeCase::ShortCounts {
            ignored.extend([Kind::UndefinedResult, Kind::NonFinite, Kind::Imprecise]);
        }
        ignored.into_iter().for_each(|kind| options.levels.set(kind, Level::Off));
        options.workgroup_time_limit = options.workgroup_time_limit.map(|limit| limit.min(Duration::from_secs(2)));
        options
    }
}
