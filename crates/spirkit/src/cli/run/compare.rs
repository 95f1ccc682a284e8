//! `--compare`: whether two devices agree, and if not, whether the shader leaves them free to differ.

use std::time::Duration;

use spirkit_cpu::{Cpu, Engine};
use spirkit_harness::Comparison;
use spirkit_interp::Kind;
use spirkit_job::{Device, Error, Job};
use spirkit_spirv::{Capability, Diagnostic, Location, Op, Severity};

use super::{Execution, Session};
use crate::run::{Purpose, check_options};

/// How long the checker may look for a bad address, or for the cause of a difference.
const INQUIRY_LIMIT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Verdict {
    pub comparison: Comparison,
    /// `None` where the results must be equal.
    pub tolerance: Option<f64>,
    pub depends_on_schedule: bool,
    pub findings: Vec<Diagnostic>,
}

impl Session {
    pub(super) fn compare(&self, left: &Execution, right: &Execution, exact: bool) -> Verdict {
        let mut verdict = Verdict { tolerance: (!exact).then_some(self.args.tolerance), ..Verdict::default() };
        if !right.report.hung {
            verdict.comparison = self.planned.plan.compare(&left.contents, &right.contents, verdict.tolerance);
        }
        let Some(first) = verdict.comparison.first.first() else { return verdict };

        let count = verdict.comparison.count;
        let devices = format!("{} and {}", left.device, right.device);
        let what = if count == 1 {
            format!("`{}`", first.path)
        } else {
            format!("{count} values, the first `{}`", first.path)
        };
        let faults = self.faults();
        let race = faults.iter().find(|fault| fault.is_error() && is_kind(fault, Kind::DataRace));
        let (reason, place) = match (race, self.planned.plan.ordered_atomic()) {
            (Some(race), _) => (": the result depends on the schedule, through a data race", race.location.clone()),
            (None, Some(atomic)) => (": the result may depend on the schedule, through the order of an atomic", atomic),
            (None, None) => ("", Location::Whole),
        };
        verdict.depends_on_schedule = !reason.is_empty();
        let code = if verdict.depends_on_schedule { "schedule-dependent" } else { "differs" };
        let mut error = Diagnostic::error(format!("{devices} differ in {what}{reason}")).with_code(code).at(place);
        for difference in &verdict.comparison.first {
            let path = &difference.path;
            let [one, other] = [&difference.left, &difference.right];
            error = error.with_related(
                Location::Whole,
                format!("{path} is {one} on {}, and {other} on {}", left.device, right.device),
            );
        }
        // Under `check` they have been reported already.
        let mut faults = if self.purpose == Purpose::Run { faults } else { Vec::new() };
        faults.iter_mut().for_each(|fault| fault.severity = Severity::Note);
        if !faults.is_empty() {
            error = error.with_help("the checker finds the faults below, which may leave the result open");
        }
        verdict.findings = [vec![error], faults].concat();
        verdict
    }

    /// Generated inputs may lead a shader to a bad address, at which a driver would crash the process.
    pub(super) fn guard(&self, device: &dyn Device) -> Result<(), Error> {
        let mut declared = self.planned.module.spirv.globals().filter(|inst| inst.op() == Op::Capability);
        let has_addresses =
            declared.any(|inst| inst.value::<Capability>(0) == Capability::PhysicalStorageBufferAddresses);
        if device.is_exact() || self.planned.plan.generated.is_empty() || !has_addresses {
            return Ok(());
        }
        let help =
            format!("that could crash {}, so it was not run there; give the inputs that were generated", device.name());
        match self.faults().into_iter().find(|fault| is_kind(fault, Kind::BadAddress)) {
            Some(fault) => Err(Error::Findings(vec![fault.with_help(help)])),
            None => Ok(()),
        }
    }

    /// What the checker finds in the time that it is given.
    fn faults(&self) -> Vec<Diagnostic> {
        let job = Job { timeout: Some(INQUIRY_LIMIT), ..self.planned.plan.job.clone() };
        let checked = Cpu::new(Engine::Checker(check_options(job.timeout)), self.args.device.threads()).run(&job);
        let findings = checked.map(|outcome| outcome.report.findings).unwrap_or_default();
        findings.into_iter().filter(|finding| !is_kind(finding, Kind::Hang)).collect()
    }
}

pub fn is_kind(finding: &Diagnostic, kind: Kind) -> bool {
    Kind::of(finding) == Some(kind)
}
