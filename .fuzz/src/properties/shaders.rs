//! Properties of what is lifted to the IR: the engines, the checker and the printers.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use spirkit_cpu::{Cpu, Engine};
use spirkit_cross::{Language, Profile};
use spirkit_harness::{Groups, Interface, Plan, Setup};
use spirkit_interp::{CheckOptions, Kind, Level};
use spirkit_ir::{LiftOptions, Specialization};
use spirkit_job::{Device, Outcome, ShaderStage};
use spirkit_report::locate::InputBody;

use super::{check_json, check_report, choices, read_module};

/// Enough for most shaders that end at all.
pub(super) const TIME_LIMIT: Duration = Duration::from_millis(40);

/// More would spend the time on filling and comparing memory.
const MOST_BYTES: usize = 1 << 20;

pub(super) static JIT: LazyLock<Cpu> = LazyLock::new(|| Cpu::new(Engine::fastest().0, Some(1)));
static INTERPRETER: LazyLock<Cpu> = LazyLock::new(|| Cpu::new(Engine::Interpreter, Some(1)));

/// It also looks for NaNs, whose payloads the engines need not agree on.
static CHECKER: LazyLock<Cpu> = LazyLock::new(|| {
    let mut options = CheckOptions { workgroup_time_limit: None, ..CheckOptions::default() };
    options.levels.set(Kind::NonFinite, Level::Warning);
    Cpu::new(Engine::Checker(options), Some(1))
});

/// Any module runs or is refused, and where the checker finds nothing the engines agree.
pub fn engines(input: &[u8]) -> Option<()> {
    let (module, mut dice) = (Arc::new(read_module(input)?), choices(input));
    // Half the time they are chosen as for a check.
    let groups = dice.pick([[1, 1, 1], [3, 1, 1], [2, 2, 1]])?;
    let groups = if dice.one_in(2) { Groups::Exactly(groups) } else { Groups::CoveringOrSeveral };
    let stage = ShaderStage { subgroup_size: dice.pick([4, 8, 32, 64]), ..ShaderStage::new(module.clone()) };
    if stage.lift().ok()?.layouts.iter().any(|(_, layout)| layout.size > MOST_BYTES as _) {
        return None;
    }
    let mut plan = Setup::new(Arc::new(Interface::new(&[stage]).ok()?)).finish(&[groups]).ok()?;
    plan.job.timeout = Some(TIME_LIMIT);
    if plan.job.memories.iter().map(|(_, memory)| memory.bytes.len()).sum::<usize>() > MOST_BYTES {
        return None;
    }

    let [compiled, checked] = [&JIT, &CHECKER].map(|device| device.run(&plan.job).ok());
    let (compiled, checked) = (compiled?, checked?);
    if let Some(finding) = dice.pick(&checked.report.findings) {
        check_report(finding.clone(), InputBody::Binary, Some(&module));
    } else if plan.ordered_atomic().is_none() {
        check_agreement(&plan, &checked, &compiled);
        check_agreement(&plan, &checked, &INTERPRETER.run(&plan.job).expect("what can be checked can be run"));
    }
    if dice.one_in(8) {
        let results = plan.results(&compiled.contents);
        results.text(true);
        let mut json = String::new();
        results.write_json(&mut json);
        check_json(&json);
    }
    Some(())
}

fn check_agreement(plan: &Plan, expected: &Outcome, actual: &Outcome) {
    if !expected.report.hung && !actual.report.hung {
        let differences = plan.compare(&expected.contents, &actual.contents, None).first;
        let (groups, subgroup_size) = plan.job.passes().map(|it| (it.groups, it.stage.subgroup_size)).next().unzip();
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
    let shader = lifted.map_err(|error| check_report(error, InputBody::Binary, Some(&module))).ok()?;
    if dice.one_in(4) {
        spirkit_ir::parse(&shader.to_string()).expect("the IR's text reads back");
    }
    for (language, profiles) in TARGETS {
        let mut options = spirkit_cross::Options::new(language);
        if dice.one_in(2) {
            options.profile = dice.pick(profiles.iter().copied());
        }
        if let Err(error) = spirkit_cross::translate(&module, &options) {
            assert_eq!(error.code.as_deref(), Some(spirkit_ir::UNSUPPORTED), "{error}");
        }
    }
    Some(())
}
