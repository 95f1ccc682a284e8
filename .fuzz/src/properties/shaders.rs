//! Properties of what is lifted to the IR: the engines, the checker and the printers.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use spirkit_cross::{Language, Profile};
use spirkit_engines::{Checks, DeviceName};
use spirkit_interp::{Kind, Level};
use spirkit_ir::{LiftOptions, Specialization};
use spirkit_job::{Device, Job, Outcome, Plan, Setup};
use spirkit_report::locate::Form;

use super::{check_json, check_report, choices, read_module};

/// Enough for most shaders that end at all.
pub(super) const TIME_LIMIT: Duration = Duration::from_millis(40);

/// More would spend the time on filling and comparing memory.
const MOST_BYTES: usize = 1 << 20;

pub(super) static JIT: LazyLock<Box<dyn Device>> = LazyLock::new(|| open(&DeviceName::Jit));
static INTERPRETER: LazyLock<Box<dyn Device>> = LazyLock::new(|| open(&DeviceName::Interpreter));

/// It also looks for NaNs, whose payloads the engines need not agree on.
static CHECKER: LazyLock<Box<dyn Device>> = LazyLock::new(|| {
    let mut checks = Checks::within(Some(TIME_LIMIT));
    checks.options.levels.set(Kind::NonFinite, Level::Warning);
    spirkit_engines::checked(checks, Some(1))
});

fn open(device: &DeviceName) -> Box<dyn Device> {
    spirkit_engines::open(device, Some(1)).expect("the engines are always there")
}

/// Any module runs or is refused, and where the checker finds nothing the engines agree.
pub fn engines(input: &[u8]) -> Option<()> {
    let (module, mut dice) = (Arc::new(read_module(input)?), choices(input));
    let mut job = Job::new(module.clone());
    job.groups = dice.pick([[1, 1, 1], [3, 1, 1], [2, 2, 1]])?;
    job.subgroup_size = dice.pick([4, 8, 32, 64]);
    job.timeout = Some(TIME_LIMIT);
    if job.lift().ok()?.layouts.iter().any(|(_, layout)| layout.size > MOST_BYTES as _) {
        return None;
    }
    let plan = Setup::new(job, 0).ok()?.finish().ok()?;
    if plan.job.memories.iter().map(|(_, memory)| memory.bytes.len()).sum::<usize>() > MOST_BYTES {
        return None;
    }

    let [compiled, checked] = [&JIT, &CHECKER].map(|device| device.run(&plan.job).ok());
    let (compiled, checked) = (compiled?, checked?);
    if let Some(finding) = dice.pick(&checked.report.findings) {
        check_report(finding.clone(), Form::Binary, Some(&module));
    } else if plan.ordered_atomic().is_none() {
        check_agreement(&plan, &checked, &compiled);
        check_agreement(&plan, &checked, &INTERPRETER.run(&plan.job).expect("what can be checked can be run"));
    }
    if dice.one_in(8) {
        let results = plan.results(&compiled.contents);
        results.text(true);
        check_json(&results.json());
    }
    Some(())
}

fn check_agreement(plan: &Plan, expected: &Outcome, actual: &Outcome) {
    if !actual.report.hung() {
        let differences = plan.compare(&expected.contents, &actual.contents, None).first;
        let Job { groups, subgroup_size, .. } = plan.job;
        assert!(differences.is_empty(), "{groups:?} groups, subgroups of {subgroup_size:?}: {differences:?}");
    }
}

const TARGETS: [(Language, &[Profile]); 4] = [
    (Language::Glsl, &[Profile::Desktop(430), Profile::Es(310)]),
    (Language::Hlsl, &[Profile::Dxc]),
    (Language::Msl, &[]),
    (Language::Wgsl, &[Profile::WebGpu, Profile::Naga]),
];

/// Any module is translated or refused, and its IR reads back from its text.
pub fn printers(input: &[u8]) -> Option<()> {
    let (module, mut dice) = (read_module(input)?, choices(input));
    let lifted = spirkit_ir::lift(
        &module,
        &LiftOptions { entry: None, specialization: Specialization::Keep, ..LiftOptions::default() },
    );
    let shader = lifted.map_err(|error| check_report(error, Form::Binary, Some(&module))).ok()?;
    if dice.one_in(4) {
        spirkit_ir::parse(&shader.to_string()).expect("the IR's text reads back");
    }
    for (language, profiles) in TARGETS {
        let mut options = spirkit_cross::Options::new(language);
        options.profile = dice.pick(profiles.iter().copied()).filter(|_| dice.one_in(2));
        if let Err(error) = spirkit_cross::translate(&module, &options) {
            assert_eq!(error.code.as_deref(), Some(spirkit_ir::UNSUPPORTED), "{error}");
        }
    }
    Some(())
}
