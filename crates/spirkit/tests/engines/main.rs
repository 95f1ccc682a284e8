//! Tests that run shaders on both engines.
//!
//! `SPIRKIT_SEEDS=0..100000` chooses the random programs and the mutants, and `SPIRKIT_DEVICE=vulkan` puts another
//! device in the JIT's place. `SPIRKIT_KEEP=FOLDER` saves each random program there, to try on another build.

#[path = "../../../../.fuzz/src/lib.rs"]
mod fuzz;
mod limits;
mod mutants;
mod random;
mod shaders;
mod shorthand;

use std::ops::Range;
use std::process::{Command, ExitCode};
use std::sync::Arc;

use libtest_mimic::{Arguments, Failed, Trial};
use spirkit::Device;
use spirkit_jit::InstructionSet;

fn main() -> ExitCode {
    let device: Device = std::env::var("SPIRKIT_DEVICE").map_or(Device::Jit, |name| name.parse().unwrap());
    let cases = Arc::new(shaders::all());
    let mut trials = limits::trials();
    for case in cases.iter().cloned() {
        let device = device.clone();
        trials.push(Trial::test(format!("shaders/{}", case.name), move || case.check(&device)));
    }
    for seed in seeds(0..16) {
        let device = device.clone();
        trials.push(Trial::test(format!("random/{seed}"), move || Ok(random::check(seed, &device)?)));
        trials.push(Trial::test(format!("optimized/{seed}"), move || Ok(random::check_optimizer(seed)?)));
    }
    for seed in seeds(0..16) {
        let cases = cases.clone();
        trials.push(Trial::test(format!("mutants/{seed}"), move || mutants::check(seed, &cases)));
    }
    for seed in seeds(0..24) {
        trials.push(Trial::test(format!("draws/{seed}"), move || {
            let mut dice = fuzz::damage::Dice::new(seed);
            let choices: Vec<u8> = (0..4096).map(|_| dice.below(256) as u8).collect();
            Ok(fuzz::properties::draws(&choices).ok_or("the draws were refused")?)
        }));
    }
    if std::env::var_os("SPIRKIT_TARGET").is_none() {
        for (nth, set) in InstructionSet::ALL.into_iter().filter(|set| set.is_available()).enumerate() {
            // Dispatches as small as these get quick code, unless they are told otherwise.
            let mut runs =
                vec![("always", &["random/", "shaders/"][..]), ("rival", &["shaders/"]), ("never", &["draws/"])];
            if nth > 0 {
                runs.push(("", &["random/", "shaders/"]));
            }
            for (policy, tests) in runs {
                trials.push(Trial::test(format!("targets/{set}/{policy}"), move || run_again(set, policy, tests)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// The environment names the target and the policy, so each pair gets a process of its own.
fn run_again(set: InstructionSet, policy: &str, tests: &[&str]) -> Result<(), Failed> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env("SPIRKIT_TARGET", set.to_string()).env("SPIRKIT_SPECIALIZE", policy);
    for others in ["limits/", "mutants/", "optimized/", "random/", "shaders/", "draws/"] {
        if !tests.contains(&others) {
            command.args(["--skip", others]);
        }
    }
    let output = command.output()?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stdout).into()) }
}

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SPIRKIT_SEEDS") else { return default };
    let (first, end) = text.split_once("..").expect("SPIRKIT_SEEDS is a range, such as 0..1000");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Where to keep a file that shows a failure.
fn evidence(name: &str) -> String {
    format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"))
}
