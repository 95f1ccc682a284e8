//! `--portability`: whether a job holds at every subgroup size, under other schedules, and on the least of devices.

use spirkit_harness::Comparison;
use spirkit_interp::{CheckOptions, Kind, Level, Schedule, Subject};
use spirkit_ir::WorkgroupLayout;
use spirkit_job::{Contents, Error};
use spirkit_runtime::KernelOptions;
use spirkit_spirv::{Class, Diagnostic, Location, Severity};

use super::reruns::{Reruns, listed};
use crate::cli::run::is_kind;

/// Whether each is contrary, and whether it is shuffled.
const SCHEDULES: [(bool, bool); 4] = [(true, false), (false, true), (true, true), (false, true)];

/// Whether the reruns can go on, which they do not after a hang: each would wait for it again.
#[derive(PartialEq)]
enum Ended {
    Normally,
    InHang,
}

impl Reruns<'_> {
    pub fn for_portability(&mut self) -> Result<(), Error> {
        self.against_least_limits()?;
        // The order of a draw's pixels is the rasteriser's, and no schedule changes it.
        let is_drawn = self.session.planned.plan.job.draws().next().is_some();
        if is_drawn || self.under_schedules()? == Ended::Normally {
            self.at_sizes()?;
        }
        Ok(())
    }

    /// The figures are those of the table "Required Limits" for Vulkan 1.4, which are also WebGPU's defaults.
    fn against_least_limits(&mut self) -> Result<(), Error> {
        for pass in self.session.planned.plan.job.passes().filter(|pass| !pass.stage.runs_alone) {
            let shader = pass.stage.lift()?;
            let size = shader.entry.workgroup_size.map(u64::from);
            let uses = [
                (WorkgroupLayout::of(&shader).unpadded_bytes, 16384, "bytes of workgroup memory"),
                (size.iter().product(), 256, "invocations in a workgroup"),
                (size[2], 64, "invocations along z in a workgroup"),
                (pass.groups.into_iter().max().unwrap_or(0).into(), 65535, "workgroups along one axis"),
            ];
            for (used, promised, what) in uses.into_iter().filter(|(used, promised, _)| used > promised) {
                let finding = Diagnostic::error(format!("it needs {used} {what}, and Vulkan promises only {promised}"));
                self.add_non_portable(finding.with_help("use less, or test the device's limit first"), what);
            }
        }
        Ok(())
    }

    fn under_schedules(&mut self) -> Result<Ended, Error> {
        let (plan, args) = (&self.session.planned.plan, &self.session.args);
        let mut count = 0;
        let mut ended = Ended::Normally;
        let mut has_changed = false;
        for (is_contrary, is_shuffled) in SCHEDULES {
            let shuffle = if is_shuffled { Some(args.seed.wrapping_add(count)) } else { None };
            let options = CheckOptions { schedule: Schedule { is_contrary, shuffle }, ..self.options.clone() };
            let outcome = self.run(&plan.job, options, Some(1))?;
            let when = if is_shuffled { "when shuffled" } else { "in reverse order" };
            self.add_new(outcome.report.findings, when);
            count += 1;
            if outcome.report.hung {
                ended = Ended::InHang;
                break;
            }
            let comparison = self.compare(&self.main.contents, &outcome.contents);
            if comparison.count > 0 && !std::mem::replace(&mut has_changed, true) {
                self.blame_schedule(&comparison, when);
            }
        }
        self.done.push(format!("under {count} of {} other schedules", SCHEDULES.len()));
        Ok(ended)
    }

    fn blame_schedule(&mut self, comparison: &Comparison, when: &str) {
        let race = self.all_findings().find(|it| is_kind(it, Kind::DataRace) || is_kind(it, Kind::AtomicReset));
        let place = race.map(|race| race.location.clone()).or(self.session.planned.plan.ordered_atomic());
        let mut place = place.unwrap_or_else(|| self.first_of(Class::Atomic));
        let mut help = "if one invocation needs another's work, put a barrier between them, even between atomics";
        if place == Location::Whole {
            place = self.first_of(Class::NonUniform);
            help = "lanes that fall through to a case need not meet those that enter there";
        }
        let finding = changed("the schedule", comparison, ["in order".into(), when.into()]);
        self.add_non_portable(finding.at(place).with_help(help), "the schedule");
    }

    fn at_sizes(&mut self) -> Result<(), Error> {
        let (plan, main) = (&self.session.planned.plan, self.main);
        // Where results depend on the schedule, one thread keeps that the same.
        let mut threads = self.session.args.device.threads();
        let mut on_one_thread = None;
        if self.all_findings().any(|finding| finding.severity != Severity::Note) {
            threads = Some(1);
            on_one_thread = Some(self.run(&plan.job, self.options.clone(), threads)?.contents);
        }
        let baseline = on_one_thread.as_ref().unwrap_or(&main.contents);
        let own = plan.job.stages().find_map(|stage| stage.subgroup_size);
        let own = own.unwrap_or(KernelOptions::default().subgroup_size);
        let (mut ran, mut differing, mut first) = (Vec::new(), Vec::new(), None);
        for size in KernelOptions::SUBGROUP_SIZES.into_iter().filter(|&size| size != own) {
            let mut job = plan.job.clone();
            job.stages_mut().for_each(|stage| stage.subgroup_size = Some(size));
            let outcome = match self.run(&job, self.options.clone(), threads) {
                Ok(outcome) => outcome,
                Err(error) => {
                    self.findings.push(Diagnostic::note(format!("it cannot run at subgroup size {size}: {error}")));
                    continue;
                }
            };
            self.add_new(outcome.report.findings, &format!("at subgroup size {size}"));
            if outcome.report.hung {
                break;
            }
            ran.push(size);
            let comparison = self.compare(baseline, &outcome.contents);
            if comparison.count > 0 {
                differing.push(size);
                first.get_or_insert((size, comparison));
            }
        }
        if let Some((size, comparison)) = first {
            let cause = format!("the subgroup size (at {}, against {own})", listed(&differing));
            let finding = changed(&cause, &comparison, [own, size].map(|size| format!("at size {size}")));
            let help = "take the size from `gl_SubgroupSize` and `gl_NumSubgroups`, or have the pipeline require one";
            let place = self.first_of(Class::NonUniform);
            self.add_non_portable(finding.at(place).with_help(help), "the subgroup size");
        }
        if !ran.is_empty() {
            self.done.push(format!("at subgroup size{} {}", if ran.len() > 1 { "s" } else { "" }, listed(&ran)));
        }
        Ok(())
    }

    /// Floats get a tolerance, since their sums may rightly be taken in another order.
    fn compare(&self, left: &Contents, right: &Contents) -> Comparison {
        self.session.planned.plan.compare(left, right, Some(Comparison::DEFAULT_TOLERANCE))
    }

    /// Unless it is allowed or accepted. `about` names it if it points at no instruction.
    fn add_non_portable(&mut self, mut finding: Diagnostic, about: &str) {
        finding.severity = match self.options.levels.get(Kind::NonPortable) {
            Level::Off => return,
            Level::Warning => Severity::Warning,
            Level::Error => Severity::Error,
        };
        let shader = self.session.planned.plan.job.passes().find_map(|pass| pass.stage.lift().ok());
        let subject = match (&finding.location, &shader) {
            (Location::Inst(index), Some(shader)) => Subject::Instruction(shader, index.0),
            _ => Subject::Named([about; 2]),
        };
        if !self.record.admit(&self.options.accepted, Kind::NonPortable, subject) {
            self.findings.push(finding.with_code(Kind::NonPortable.name()));
        }
    }

    fn first_of(&self, class: Class) -> Location {
        self.session.planned.module.spirv.instructions().find(|inst| inst.op().class() == class).into()
    }
}

fn changed(cause: &str, comparison: &Comparison, [one, other]: [String; 2]) -> Diagnostic {
    const SHOWN: usize = 3;
    let mut finding = Diagnostic::error(match comparison.count {
        1 => format!("1 value changes with {cause}"),
        count => format!("{count} values change with {cause}"),
    });
    for it in comparison.first.iter().take(SHOWN) {
        let values = format!("{} is {} {one}, and {} {other}", it.path, it.left, it.right);
        finding = finding.with_related(Location::Whole, values);
    }
    finding
}
