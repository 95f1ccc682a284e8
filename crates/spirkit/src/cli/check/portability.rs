//! `--portability`: whether the results hold at every subgroup size and under other schedules.

use std::collections::BTreeSet;
use std::time::Duration;

use spirkit_cpu::{Cpu, Engine};
use spirkit_harness::Comparison;
use spirkit_interp::{CheckOptions, Kind, Level, Schedule};
use spirkit_job::{Contents, Device, Error, Job};
use spirkit_runtime::KernelOptions;
use spirkit_spirv::{Class, Diagnostic, Location, Severity};

use crate::cli::run::{Execution, Session, is_kind};

const SCHEDULES: u64 = 4;

/// Without `--timeout`, a shuffled run may take this much longer than 100 checked ones.
const GRACE: Duration = Duration::from_secs(10);

struct Reruns<'a> {
    session: &'a Session<'a>,
    options: &'a CheckOptions,
    main: &'a Execution,
    findings: Vec<Diagnostic>,
}

/// Adds what it finds to the checked run's report, and gives the end of the closing line.
pub fn check(session: &Session<'_>, options: &CheckOptions, main: &mut Execution) -> Result<String, Error> {
    let mut reruns = Reruns { session, options, main, findings: Vec::new() };
    let schedules = reruns.under_schedules()?;
    let sizes = reruns.at_sizes(!reruns.findings.is_empty())?;
    let findings = reruns.findings;
    main.report.findings.extend(findings);
    Ok(format!("; reran with {schedules} of {SCHEDULES} shuffled schedules and at subgroup sizes {}", listed(&sizes)))
}

fn listed(sizes: &[u32]) -> String {
    if sizes.is_empty() { "(none)".to_owned() } else { sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(", ") }
}

impl Reruns<'_> {
    /// Stops at the first that differs, and returns how many ran.
    fn under_schedules(&mut self) -> Result<u64, Error> {
        let (plan, args) = (&self.session.planned.plan, self.session.args);
        let limit = plan.job.timeout.unwrap_or(GRACE + 100 * self.main.report.time);
        let job = Job { timeout: Some(limit), ..plan.job.clone() };
        for run in 1..=SCHEDULES {
            // On one thread, the same seed gives the same schedule.
            let schedule = Schedule { shuffle: Some(args.seed.wrapping_add(run)), ..Schedule::default() };
            let shuffled =
                Cpu::new(Engine::Checker(CheckOptions { schedule, ..self.options.clone() }), Some(1)).run(&job)?;
            if shuffled.report.hung {
                self.add_new(shuffled.report.findings, "under a shuffled schedule");
                return Ok(run);
            }
            let comparison = self.compare(&self.main.contents, &shuffled.contents);
            if comparison.count > 0 {
                let race = self.main.report.findings.iter().find(|it| is_kind(it, Kind::DataRace));
                let place = race.map(|race| race.location.clone()).or(plan.ordered_atomic());
                let finding = self.changed("the schedule", &comparison, ["in order".into(), "when shuffled".into()]);
                let help = "if one invocation needs another's work, put a barrier between them, even between atomics";
                self.findings.push(finding.at(place.unwrap_or_else(|| self.first_of(Class::Atomic))).with_help(help));
                return Ok(run);
            }
        }
        Ok(SCHEDULES)
    }

    /// Returns the sizes that ran. Where results depend on the schedule, one thread keeps that the same.
    fn at_sizes(&mut self, fix_schedule: bool) -> Result<Vec<u32>, Error> {
        let (plan, args) = (&self.session.planned.plan, self.session.args);
        let checker =
            Cpu::new(Engine::Checker(self.options.clone()), if fix_schedule { Some(1) } else { args.device.threads() });
        let fixed = fix_schedule.then(|| checker.run(&plan.job)).transpose()?;
        let baseline = fixed.as_ref().map_or(&self.main.contents, |fixed| &fixed.contents);
        let own = plan
            .job
            .passes()
            .find_map(|pass| pass.stage.subgroup_size)
            .unwrap_or(KernelOptions::default().subgroup_size);
        let (mut ran, mut differing, mut first) = (Vec::new(), Vec::new(), None);
        for size in KernelOptions::SUBGROUP_SIZES.into_iter().filter(|&size| size != own) {
            let mut job = plan.job.clone();
            job.passes_mut().for_each(|pass| pass.stage.subgroup_size = Some(size));
            let outcome = match checker.run(&job) {
                Ok(outcome) => outcome,
                Err(error) => {
                    self.findings.push(Diagnostic::note(format!("it cannot run at subgroup size {size}: {error}")));
                    continue;
                }
            };
            ran.push(size);
            let comparison = self.compare(baseline, &outcome.contents);
            if comparison.count > 0 && !outcome.report.hung {
                differing.push(size);
                first.get_or_insert((size, comparison));
            }
            self.add_new(outcome.report.findings, &format!("at subgroup size {size}"));
        }
        if let Some((size, comparison)) = first {
            let cause = format!("the subgroup size (at {}, against {own})", listed(&differing));
            let finding = self.changed(&cause, &comparison, [own, size].map(|size| format!("at size {size}")));
            let help = "take the size from `gl_SubgroupSize` and `gl_NumSubgroups`, or have the pipeline require one";
            self.findings.push(finding.at(self.first_of(Class::NonUniform)).with_help(help));
        }
        Ok(ran)
    }

    /// Floats get a tolerance, since their sums may rightly be taken in another order.
    fn compare(&self, left: &Contents, right: &Contents) -> Comparison {
        self.session.planned.plan.compare(left, right, Some(Comparison::DEFAULT_TOLERANCE))
    }

    fn changed(&self, cause: &str, comparison: &Comparison, [one, other]: [String; 2]) -> Diagnostic {
        const SHOWN: usize = 3;
        let is_error = self.options.levels.get(Kind::NonPortable) == Level::Error;
        let what = if comparison.count == 1 {
            "1 value changes".into()
        } else {
            format!("{} values change", comparison.count)
        };
        let finding =
            Diagnostic::new(if is_error { Severity::Error } else { Severity::Warning }, format!("{what} with {cause}"));
        comparison.first.iter().take(SHOWN).fold(finding.with_code(Kind::NonPortable.name()), |finding, it| {
            finding.with_related(Location::Whole, format!("{} is {} {one}, and {} {other}", it.path, it.left, it.right))
        })
    }

    fn first_of(&self, class: Class) -> Location {
        self.session.planned.module.spirv.instructions().find(|inst| inst.op().class() == class).into()
    }

    /// Keeps the findings that no earlier run had.
    fn add_new(&mut self, findings: Vec<Diagnostic>, when: &str) {
        for mut finding in findings {
            let mut known = self.main.report.findings.iter().chain(&self.findings);
            if !known.any(|known| known.code == finding.code && self.lines(known) == self.lines(&finding)) {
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
